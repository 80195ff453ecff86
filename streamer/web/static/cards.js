// The items that wait on one Review screen. The service holds them for this tab.

import { call } from "./call.js";

const AHEAD = 2; // fetch more when only this many items wait
const RENEW_MS = 60_000; // a hold lasts five minutes
const RETRY_MS = 3000;

export const about = (card) => JSON.parse(card.dataset.item);
const keyOf = (card) => JSON.stringify(about(card).key);

export class Cards {
  waiting = []; // the first is on the screen
  exhausted = false;
  heldByOthers = 0;
  anyway = false; // take items that others hold too
  // Items are held for the tab rather than the name, which two people may share.
  #tab = crypto.getRandomValues(new Uint32Array(2)).join("-");
  #pinned = new WeakSet(); // cards that stay although the service no longer lists them
  #busy = false;
  #again = false;
  #timer;

  // `passed` returns the cards that the expert is done with; `changed` gets an error or nothing.
  constructor({ cards, release, project, first }, passed, changed) {
    Object.assign(this, { url: cards, releaseUrl: release, first: JSON.parse(first), passed, changed });
    this.keysName = `streamer.keys ${project}`;
    // The release of a page that is being left may come after the first fetch of the next.
    const left = `streamer.left ${project}`;
    const earlier = JSON.parse(sessionStorage.getItem(left));
    sessionStorage.removeItem(left);
    addEventListener("pagehide", () => sessionStorage.setItem(left, JSON.stringify(this.release(this.waiting))));
    addEventListener("pageshow", ({ persisted }) => persisted && this.fetch());
    document.addEventListener("visibilitychange", () => document.hidden || this.fetch());
    (earlier ? call("POST", release, earlier).catch(() => {}) : Promise.resolve()).then(() => this.fetch());
  }

  release(cards) {
    const body = { tab: this.#tab, items: cards.slice(0, 100).map((card) => about(card).key) };
    call("POST", this.releaseUrl, body, { keepalive: true }).catch(() => {}); // or the holds run out
    return body;
  }

  take() {
    const card = this.waiting.shift();
    if (this.waiting.length <= AHEAD) queueMicrotask(() => this.fetch());
    return card;
  }

  putBack(card, place) {
    this.#pinned.add(card);
    this.waiting.splice(place, 0, card);
  }

  drop(card) {
    this.waiting = this.waiting.filter((other) => other !== card);
  }

  // Ask for the next items. Those that already wait come back too, which renews them.
  async fetch() {
    if (this.#busy) return void (this.#again = true);
    this.#busy = true;
    clearTimeout(this.#timer);
    let fault;
    try {
      const keys = JSON.parse(localStorage.getItem(this.keysName)) ?? [];
      const skip = this.passed().map((card) => about(card).key);
      const body = { tab: this.#tab, first: this.first, skip, keys: Object.fromEntries(keys), anyway: this.anyway };
      const html = await (await call("POST", this.url, body)).text();
      this.#receive(new DOMParser().parseFromString(html, "text/html"), new Map(keys));
    } catch (error) {
      fault = error;
    }
    const soon = fault || (!this.waiting.length && this.heldByOthers);
    this.#timer = setTimeout(() => document.hidden || this.fetch(), soon ? RETRY_MS : RENEW_MS);
    this.#busy = false;
    this.changed(fault);
    if (this.#again) {
      this.#again = false;
      this.fetch();
    }
  }

  #receive(page, keys) {
    const cards = [...page.querySelectorAll("article")];
    const kept = this.waiting.filter((card, place) => place === 0 || this.#pinned.has(card));
    const known = new Set([...kept, ...this.passed()].map(keyOf));
    this.waiting = [...kept, ...cards.filter((card) => !known.has(keyOf(card)))];
    this.first = null;
    this.exhausted = !cards.length;
    this.heldByOthers = Number(page.getElementById("held-by-others").value);
    for (const { key, keys: own } of cards.map(about)) if (Object.keys(own).length) keys.set(key[1], own);
    localStorage.setItem(this.keysName, JSON.stringify([...keys]));
  }
}

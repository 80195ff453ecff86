// The Review screen. A key rules on the item and shows the next at once; the ruling follows behind.

import { call } from "./call.js";
import { NAME } from "./decide.js";

const AHEAD = 2; // fetch more when only this many items wait
const RENEW_MS = 60_000; // the service holds an expert's items for five minutes
const TAB = "streamer.tab";

const element = (id) => document.getElementById(id);
const [desk, stage, expert, trouble] = ["desk", "card", "expert", "trouble"].map(element);
const action = (name) => desk.querySelector(`[data-act=${name}]`);
const about = (card) => JSON.parse(card.dataset.item);

// Items are held for the tab rather than the name, which two people may share.
const tab = sessionStorage.getItem(TAB) ?? crypto.getRandomValues(new Uint32Array(2)).join("-");
sessionStorage.setItem(TAB, tab);

const waiting = []; // the first is on the screen
const done = []; // {card, label}, where a skip has no label
const sending = new Map(); // each item's latest request, so that an undo follows its ruling
let first = JSON.parse(desk.dataset.first);
let [fetching, exhausted, unsent, behind] = [false, false, 0, false];

function complain(text) {
  trouble.textContent = text;
  trouble.hidden = !text;
}

function focusNumber() {
  stage.querySelector("[data-number]")?.focus({ preventScroll: true });
}

function draw() {
  const [card] = waiting;
  if (card && stage.firstElementChild !== card) {
    stage.replaceChildren(card);
    if (document.activeElement !== expert) focusNumber();
  } else if (!card && exhausted) stage.replaceChildren(element("done").content.cloneNode(true));
  else if (!card) stage.replaceChildren(Object.assign(document.createElement("p"), { className: "empty", textContent: "Fetching…" }));
  action("undo").disabled = !done.length;
  action("skip").disabled = !card;
  action("next").disabled = !card || (about(card).answer === null && !about(card).many);
  const ruled = done.filter(({ label }) => label !== undefined).length;
  const state = unsent ? "saving…" : behind ? "saved; the service is behind" : "saved";
  element("tally").textContent = `${ruled} ruled, ${done.length - ruled} skipped${ruled || unsent ? ` · ${state}` : ""}`;
}

// Ask for the next items. Those that already wait come back too, which keeps them held.
async function fetchCards() {
  if (fetching) return;
  fetching = true;
  const key = (card) => JSON.stringify(about(card).key);
  const seen = done.length;
  try {
    const body = { tab, first, skip: done.map(({ card }) => about(card).key) };
    const html = await (await call("POST", desk.dataset.cards, body)).text();
    const known = new Set([...waiting, ...done.map(({ card }) => card)].map(key));
    const cards = [...new DOMParser().parseFromString(html, "text/html").querySelectorAll("article")];
    const fresh = cards.filter((card) => !known.has(key(card)));
    waiting.push(...fresh);
    [first, exhausted] = [null, !cards.length];
    if (trouble.dataset.fetch) complain("");
    delete trouble.dataset.fetch;
    if (waiting.length <= AHEAD && done.length > seen) setTimeout(fetchCards);
  } catch (error) {
    if (trouble.hidden) trouble.dataset.fetch = "true";
    if (trouble.dataset.fetch) complain(`The next items could not be fetched. ${error.message}`);
    setTimeout(fetchCards, 3000);
  }
  fetching = false;
  draw();
}

// The requests that give an item this answer. On a gold item they confirm or correct the gold.
function ruling(card, label) {
  const { gold, goldUrl, reason: given, ruling: earlier, rulingUrl } = about(card);
  const by = expert.value.trim();
  const reason = [given, card.querySelector("[data-note]").value.trim()].filter(Boolean).join(": ");
  if (gold === null) return [[rulingUrl, { label, by, reason, replace: earlier !== null }]];
  return [[goldUrl, label === gold ? { action: "confirm", by, reason } : { action: "correct", label, by, reason }]];
}

// The requests that put an item back as it was.
function undoing(card) {
  const { gold, goldUrl, ruling: earlier, rulingUrl } = about(card);
  const by = expert.value.trim();
  const restore = [rulingUrl, { label: null, by, ...earlier, replace: true }];
  return gold === null ? [restore] : [[goldUrl, { action: "correct", label: gold, by }], restore];
}

function send(step, requests, failed = () => {}) {
  const { card } = step;
  unsent += 1;
  const run = async () => {
    try {
      for (const [url, body] of step.refused ? [] : requests) {
        behind = !(await (await call("POST", url, body)).json()).applied;
      }
    } catch (error) {
      delete trouble.dataset.fetch;
      complain(`${about(card).key[0]} was not saved. ${error.message}`);
      failed(error);
    }
    unsent -= 1;
    draw();
  };
  sending.set(card, (sending.get(card) ?? Promise.resolve()).then(run));
}

function advance(label) {
  if (!waiting.length) return;
  if (label !== undefined && !expert.value.trim()) {
    complain("Give your name first: a ruling records who made it.");
    return expert.focus();
  }
  complain("");
  const step = { card: waiting.shift(), label };
  done.push(step);
  if (label !== undefined) {
    send(step, ruling(step.card, label), ({ status }) => {
      Object.assign(step, { label: undefined, refused: true });
      // If another expert came first, theirs stands. Otherwise it comes back, after the one shown.
      if (status === 409 || !done.includes(step)) return;
      done.splice(done.indexOf(step), 1);
      waiting.splice(1, 0, step.card);
    });
  }
  if (waiting.length <= AHEAD) fetchCards();
  draw();
}

function undo() {
  const step = done.pop();
  if (!step) return;
  complain("");
  if (step.label !== undefined) send(step, undoing(step.card));
  waiting.unshift(step.card);
  draw();
}

function next() {
  const item = about(waiting[0]);
  const pressed = [...stage.querySelectorAll("[aria-pressed=true]")];
  advance(item.many ? JSON.stringify(pressed.map((tag) => JSON.parse(tag.dataset.label))) : item.answer);
}

desk.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-act], [data-label]");
  if (!button) return;
  button.blur(); // or Enter would press it again
  if (button.dataset.act) ({ undo, next, skip: () => advance() })[button.dataset.act]();
  else if (button.ariaPressed) button.ariaPressed = String(button.ariaPressed === "false");
  else advance(JSON.parse(button.dataset.label));
});

desk.addEventListener("submit", (event) => {
  event.preventDefault();
  const field = event.target.elements.label;
  const label = field.value.trim();
  if (!label) return;
  if (!about(waiting[0]).many) return advance(label);
  const tag = Object.assign(document.createElement("button"), { textContent: label, ariaPressed: "true" });
  tag.dataset.label = JSON.stringify(label);
  stage.querySelector(".choices").append(tag);
  field.value = "";
  field.blur();
});

addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key === "Enter" ? "Enter" : event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (target.matches("[data-number]")) {
    if (!(key === "Enter" ? !target.value : "su".includes(key))) return;
  } else if (target.matches("input")) {
    if (key !== "escape" && (key !== "Enter" || target.form)) return;
    target.blur();
    return focusNumber();
  } else if (key === "Enter" && target.matches("a, button, summary")) return;
  const button = desk.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!button) return;
  event.preventDefault();
  button.click();
});

addEventListener("beforeunload", (event) => unsent && event.preventDefault());
expert.value = localStorage.getItem(NAME) ?? "";
expert.addEventListener("input", () => localStorage.setItem(NAME, expert.value.trim()));
if (!expert.value) expert.focus();
setInterval(() => document.hidden || fetchCards(), RENEW_MS);
fetchCards();

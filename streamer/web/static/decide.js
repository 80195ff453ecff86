// The dialog in which a person gives a name and a reason. What they type stays until it has counted.

import { call, showFailure } from "./call.js";
import { refresh } from "./live.js";

export const NAME = "streamer.by";
const DRAFT = `streamer.draft ${location.pathname}${location.search}`;
const LOOK_AGAIN = "Close this, and look again; your text is kept.";
const BEHIND = "The service is behind. Your decision is saved, and takes effect when it catches up.";
const SLOW_MS = 1500;
const POLL_MS = 1000;

const dialog = document.getElementById("decide");
const form = dialog?.querySelector("form");
const part = (name) => document.getElementById(`decide-${name}`);
let opened;

function show(decision, text, busy) {
  if (decision !== opened) return;
  form.querySelector(".problem").textContent = text;
  part("submit").disabled = busy;
}

function begin(decision) {
  opened = decision;
  for (const name of ["title", "effect", "submit"]) part(name).textContent = decision[name];
  part("message").hidden = decision.body.action !== "ban";
  const draft = JSON.parse(sessionStorage.getItem(DRAFT)) ?? {};
  if (!form.elements.by.readOnly) form.elements.by.value = draft.by ?? sessionStorage.getItem(NAME) ?? "";
  form.elements.reason.value = draft.reason ?? "";
  form.elements.message.value = draft.message ?? "";
  show(decision, "", false);
  dialog.showModal();
  if (form.elements.by.value) form.elements.reason.focus();
}

// Wait for the worker's next decision, and throw unless it is this one.
async function confirm(url, body) {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    const record = await fetch(url).then((response) => response.json()).catch(() => ({}));
    if (!(record.decisions > body.expect)) continue;
    const next = record.history.at(body.expect - record.decisions);
    if (next?.by === body.by && next.reason === body.reason) return;
    throw Object.assign(new Error(`The record has changed since you opened it: ${next?.by ?? "someone"} decided first.`), { status: 409 });
  }
}

async function send(decision) {
  const [by, reason, message] = ["by", "reason", "message"].map((name) => form.elements[name].value.trim());
  if (!by || !reason) return show(decision, `Give ${by ? "a reason" : "your name"}; spaces do not count.`, false);
  const body = { ...decision.body, by, reason, ...(decision.body.action === "ban" && { message }) };
  show(decision, "", true);
  const slow = setTimeout(show, SLOW_MS, decision, "Waiting for the service…", true);
  try {
    const response = await call("POST", decision.url, body).finally(() => clearTimeout(slow));
    sessionStorage.setItem(NAME, by);
    if (!(await response.json()).applied) {
      show(decision, BEHIND, true);
      if (!decision.watch) return;
      await confirm(decision.watch, body);
    }
    sessionStorage.removeItem(DRAFT);
    if (decision === opened) dialog.close();
  } catch (error) {
    const stale = error.status === 409; // sending the same again cannot help
    show(decision, stale ? `${error.message} ${LOOK_AGAIN}` : error.message, stale);
    if (!dialog.open) showFailure(`“${decision.title}” did not count. ${error.message}`);
  }
  refresh();
}

if (dialog) {
  addEventListener("click", ({ target }) => {
    if (target.matches("[data-close]")) dialog.close();
    if (target.matches("[data-decide]") && !dialog.open) begin(JSON.parse(target.dataset.decide));
  });
  form.addEventListener("input", () => {
    sessionStorage.setItem(DRAFT, JSON.stringify(Object.fromEntries(new FormData(form))));
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!part("submit").disabled) send(opened);
  });
}

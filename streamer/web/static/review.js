// The Review screen. A key decides the item and shows the next at once; the request follows behind.

import { call } from "./call.js";
import { Cards, about } from "./cards.js";
import { NAME } from "./decide.js";

const element = (id) => document.getElementById(id);
const [desk, stage, expert, trouble] = ["desk", "card", "expert", "trouble"].map(element);
const action = (name) => desk.querySelector(`[data-act=${name}]`);
const field = (selector) => stage.querySelector(selector);

const done = []; // {card, request, undoing}, where a skip has no request
const sending = new Map(); // each item's latest request, so that an undo follows its ruling
let [shown, unsent, behind, order, tied] = [undefined, 0, false, [], false];

const cards = new Cards(desk.dataset, () => done.map(({ card }) => card), (fault) => {
  if (fault && (trouble.hidden || trouble.dataset.fetch)) {
    complain(`The next items could not be fetched. ${fault.message}`);
    trouble.dataset.fetch = "true";
  } else if (trouble.dataset.fetch) complain("");
  draw();
});

function complain(text) {
  delete trouble.dataset.fetch;
  trouble.textContent = text;
  trouble.hidden = !text;
}

function focusNumber() {
  field("[data-number]")?.focus({ preventScroll: true });
}

// The screen shows a copy, so a card that comes back has nothing typed or pressed.
function draw() {
  const [card] = cards.waiting;
  if (card && card !== shown) {
    stage.replaceChildren(document.importNode(card, true));
    [order, tied] = [[], false];
    if (document.activeElement !== expert) focusNumber();
  } else if (!card) {
    const state = !cards.exhausted ? "fetching" : cards.heldByOthers ? "all-held" : "done";
    if (stage.firstElementChild?.className !== `card ${state}`) stage.replaceChildren(element(state).content.cloneNode(true));
    if (field("[data-count]")) field("[data-count]").textContent = cards.heldByOthers;
  }
  shown = card;
  action("undo").disabled = !done.length;
  action("skip").disabled = !card;
  action("reject").disabled = !card || !about(card).backers.length;
  action("next").disabled = !card || (about(card).answer === null && about(card).pick === "one" && !field("textarea"));
  const rejected = done.filter(({ request }) => request?.[0] === "rejections").length;
  const skipped = done.filter(({ request }) => !request).length;
  const counts = `${done.length - rejected - skipped} ruled, ${rejected ? `${rejected} rejected, ` : ""}${skipped} skipped`;
  const state = unsent ? "saving…" : behind ? "saved; the service is behind" : "saved";
  element("tally").textContent = done.length > skipped || unsent ? `${counts} · ${state}` : counts;
}

// The request that gives an item this answer, and the one that takes it back.
function ruling(card, label, said) {
  const { gold, drawn, ruling: earlier } = about(card);
  const expect = earlier?.label ?? "";
  const undoing = ["review/undo", { by: said.by, label, ruling: earlier, gold }];
  if (gold === null) return { request: ["rulings", { ...said, label, expect, drawn }], undoing };
  const step = label === gold ? { action: "confirm" } : { action: "correct", label };
  return { request: ["gold", { ...said, ...step, expect, expect_gold: gold }], undoing };
}

function rejection(card, said) {
  const { backers: workers, drawn } = about(card);
  return { request: ["rejections", { ...said, workers, drawn }], undoing: ["rejections", { by: said.by, workers, withdraw: true }] };
}

function send(step, [path, body], failed) {
  const [item, view] = about(step.card).key;
  const url = `/v1/${path}?${new URLSearchParams({ project: desk.dataset.project, item, view })}`;
  unsent += 1;
  const run = async () => {
    try {
      if (step.request) behind = !(await (await call("POST", url, body)).json()).applied;
    } catch (error) {
      failed(error, item);
    }
    unsent -= 1;
    draw();
  };
  sending.set(step.card, (sending.get(step.card) ?? Promise.resolve()).then(run));
  return sending.get(step.card);
}

function skip() {
  complain("");
  done.push({ card: cards.take() });
  cards.release([done.at(-1).card]);
  draw();
}

// `requests` is given the card, and who decides and why.
function decide(requests) {
  const by = expert?.value.trim();
  if (expert && !by) {
    complain("Give your name first: a ruling records who made it.");
    return expert.focus();
  }
  complain("");
  const reason = field("[data-note]").value.trim();
  const card = cards.take();
  const step = { card, ...requests(card, { by, reason }) };
  done.push(step);
  send(step, step.request, ({ status, message }, item) => {
    complain(`${item} was not saved. ${message}`);
    step.request = undefined;
    // If another expert came first, theirs stands. Otherwise it comes back, after the one shown.
    if (status === 409 || !done.includes(step)) return;
    done.splice(done.indexOf(step), 1);
    cards.putBack(card, 1);
  });
  draw();
}

const rule = (label) => decide((card, said) => ruling(card, label, said));

// The worker is shown why, so the first press asks for a reason unless a note is typed.
function reject() {
  const note = field("[data-note]");
  if (note.value.trim()) return decide(rejection);
  Object.assign(note, { placeholder: "Why is it rejected? Enter rejects it, Escape does not" }).dataset.rejecting = "true";
  note.focus();
}

function undo() {
  const step = done.pop();
  complain("");
  cards.putBack(step.card, 0);
  if (step.request) {
    send(step, step.undoing, ({ status, message }, item) => {
      complain(`${item} was not undone. ${message}`);
      if (!cards.waiting.includes(step.card)) return; // it has been decided again
      cards.drop(step.card);
      done.push(status === 409 ? { card: step.card } : step);
    }).then(() => cards.fetch()); // the items that wait may offer a class that is now gone
  }
  draw();
}

// A ranking is built a member at a time. `tied` joins the next one to the last place.
function arrange(change) {
  change();
  for (const button of stage.querySelectorAll("[data-label]")) button.disabled = order.flat().includes(JSON.parse(button.dataset.label));
  field("[data-order]").textContent = order.map((place) => place.join(" = ")).join(" > ") + (tied ? " =" : "");
}

const tie = () => arrange(() => (tied = order.length > 0 && !tied));
const unplace = () => arrange(() => {
  if (!tied) order.at(-1)?.pop();
  [order, tied] = [order.filter((place) => place.length), false];
});
const place = (name) => arrange(() => {
  if (tied) order.at(-1).push(name);
  else order.push([name]);
  tied = false;
});

function accept() {
  const { answer, pick } = about(shown);
  const labels = (selector) => [...stage.querySelectorAll(selector)].map((button) => JSON.parse(button.dataset.label));
  if (field("textarea")) return field("form").requestSubmit();
  if (pick === "many") return rule(JSON.stringify(labels("[aria-pressed=true]")));
  if (!order.length && answer !== null) return rule(answer);
  const rest = labels("[data-label]:enabled");
  if (rest.length > 1) return complain("Give each of them a place first.");
  rest.forEach(place);
  rule(JSON.stringify(order.map((names) => (names.length > 1 ? names : names[0]))));
}

const edit = () => field("textarea").focus();
const play = () => (field("audio").paused ? field("audio").play().catch(() => complain("The recording cannot be played.")) : field("audio").pause());

function takeAnyway() {
  cards.anyway = true;
  cards.fetch();
}

desk.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-act], [data-label]");
  if (!button) return;
  button.blur(); // or Enter would press it again
  if (button.dataset.act) ({ undo, skip, reject, tie, unplace, edit, play, next: accept, anyway: takeAnyway })[button.dataset.act]();
  else if (button.ariaPressed) button.ariaPressed = String(button.ariaPressed === "false");
  else (about(shown).pick === "order" ? place : rule)(JSON.parse(button.dataset.label));
});

desk.addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = event.target.elements.label;
  const label = typed.value.trim();
  if (!label) return;
  // A browser changes line ends, so a text that was not edited is sent as it came.
  if (about(shown).pick !== "many") return rule(typed.value === typed.defaultValue ? about(shown).answer : label);
  const tag = Object.assign(document.createElement("button"), { textContent: label, ariaPressed: "true" });
  tag.dataset.label = JSON.stringify(label);
  field(".choices").append(tag);
  typed.value = "";
  typed.blur();
});

addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key === "Enter" ? "Enter" : event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (target.matches("[data-number]")) {
    if (!(key === "Enter" ? !target.value : "rsu".includes(key))) return;
  } else if (target.matches("textarea")) {
    if (key === "escape") target.blur();
    if (key !== "Enter" || event.shiftKey || event.isComposing) return;
  } else if (target.matches("input")) {
    if (key !== "escape" && (key !== "Enter" || target.form)) return;
    target.blur();
    if (target.dataset.rejecting && key === "Enter") return decide(rejection);
    if (target.dataset.rejecting) target.placeholder = target.ariaLabel;
    delete target.dataset.rejecting;
    return focusNumber();
  } else if (key === "Enter" && target.matches("a, button, summary, audio")) return;
  const button = desk.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!button) return;
  event.preventDefault();
  button.click();
});

addEventListener("beforeunload", (event) => unsent && event.preventDefault());
if (expert) {
  const keepName = () => sessionStorage.setItem(NAME, expert.value.trim());
  expert.value ||= sessionStorage.getItem(NAME) ?? ""; // it may have been typed before this script came
  keepName();
  expert.addEventListener("input", keepName);
  if (!expert.value) expert.focus();
}

// Keeps the page current. The server renders all HTML: a part marked data-live comes from the
// page's own address, and one with data-from, which may be slow to make, from that address.

const REFRESH_MS = 2000;
const RESTFUL = 5; // rest this many times as long as an answer took, to spare a busy service
const FOCUSABLE = "a, button, summary";

const pulse = document.querySelector(".pulse");
const rendered = new Map();
let connected = true;
let pressing = false;

function holdsSelection(part) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(part);
}

function showPulse() {
  const paused = [...document.querySelectorAll("[data-live]")].some(holdsSelection);
  const [text, tone] = !connected ? ["Not connected", "banned"] : paused ? ["Paused", "watch"] : ["Live", "ok"];
  if (pulse.textContent !== text) pulse.textContent = text;
  pulse.className = `pulse ${tone}`;
  pulse.title = paused ? "The page stands still while text is selected" : "";
}

// What a control is, wherever its row has moved.
function identity(control) {
  const place = control.closest("details")?.dataset.key ?? control.closest("tr, li, section")?.tagName;
  return `${place} ${control.getAttribute("href") ?? control.textContent}`;
}

// Replace a part, keeping what the reader has opened, scrolled, focused and already loaded.
function replace(part, fresh) {
  const all = (selector, root = part) => [...root.querySelectorAll(selector)];
  const focused = part.contains(document.activeElement) && identity(document.activeElement);
  const alike = () => all(FOCUSABLE).filter((control) => identity(control) === focused);
  const place = alike().indexOf(document.activeElement);
  const scrolls = all(".scroll").map((box) => box.scrollLeft);
  const opened = new Map(all("details").map((details) => [details.dataset.key, details.open]));
  for (const details of all("details", fresh)) details.open = opened.get(details.dataset.key) ?? details.open;
  for (const slow of all("[data-from]", fresh)) slow.replaceWith(document.getElementById(slow.id) ?? slow.cloneNode(true));
  part.replaceChildren(...fresh.childNodes);
  all(".scroll").forEach((box, index) => (box.scrollLeft = scrolls[index] ?? 0));
  (alike()[place] ?? alike()[0])?.focus({ preventScroll: true });
}

function update(part, fresh) {
  if (!part || pressing || holdsSelection(part) || rendered.get(part.id) === fresh.innerHTML) return;
  rendered.set(part.id, fresh.innerHTML);
  replace(part, fresh);
}

async function fetchPage(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(60_000) });
  return [response, new DOMParser().parseFromString(await response.text(), "text/html")];
}

export async function refresh() {
  try {
    const [response, page] = await fetchPage(location.href);
    // A reload would take an open dialog with it.
    if ([401, 404].includes(response.status) && !document.querySelector("dialog[open]")) location.reload();
    connected = response.ok;
    for (const fresh of connected ? page.querySelectorAll("[data-live]") : []) {
      update(document.getElementById(fresh.id), fresh);
    }
  } catch {
    connected = false;
  }
  showPulse();
}

async function refreshSlowParts() {
  for (const part of document.querySelectorAll("[data-from]")) {
    const [response, page] = await fetchPage(part.dataset.from).catch(() => []);
    const first = !rendered.has(part.id);
    if (response?.ok) update(part, page.body);
    else if (first) part.firstElementChild.textContent = "This cannot be read just now.";
    if (first && location.hash === `#${part.id}`) part.scrollIntoView();
  }
}

async function repeat(work) {
  const started = performance.now();
  if (!document.hidden) await work();
  setTimeout(repeat, Math.max(REFRESH_MS, RESTFUL * (performance.now() - started)), work);
}

// A link that is replaced between press and release would lose the click.
addEventListener("pointerdown", () => (pressing = true));
for (const end of ["pointerup", "pointercancel", "contextmenu"]) {
  addEventListener(end, () => (pressing = false));
}

if (pulse) {
  for (const part of document.querySelectorAll("[data-live]")) rendered.set(part.id, part.innerHTML);
  document.addEventListener("selectionchange", showPulse);
  setTimeout(repeat, REFRESH_MS, refresh);
  repeat(refreshSlowParts);
}

// Keeps the parts marked data-live current, and sends the forms. The server renders all HTML.

const REFRESH_MS = 2000;
const parts = (root) => [...root.querySelectorAll("[data-live]")];
const rendered = new Map(parts(document).map((part) => [part.id, part.innerHTML]));
const pulse = document.querySelector(".pulse");
let pressing = false;

function showPulse(live) {
  pulse.textContent = live ? "Live" : "Not connected";
  pulse.className = `pulse ${live ? "ok" : "banned"}`;
}

// Replace a part, keeping what the reader has opened, scrolled and focused.
function replace(part, fresh) {
  for (const details of fresh.querySelectorAll("details")) {
    const old = part.querySelector(`[data-key="${CSS.escape(details.dataset.key)}"]`);
    if (old) details.open = old.open;
  }
  const all = (selector) => [...part.querySelectorAll(selector)];
  const scrolls = all(".scroll, .fills > div").map((box) => [box.scrollLeft, box.scrollTop]);
  const focused = all("a, button, summary").indexOf(document.activeElement);
  part.replaceChildren(...fresh.childNodes);
  all(".scroll, .fills > div").forEach((box, index) => box.scrollTo(...(scrolls[index] ?? [0, 0])));
  all("a, button, summary")[focused]?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(10_000) });
  if ([401, 404].includes(response.status)) return location.reload();
  showPulse(response.ok);
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (pressing || !getSelection().isCollapsed) return;
  for (const fresh of parts(page)) {
    if (rendered.get(fresh.id) === fresh.innerHTML) continue;
    rendered.set(fresh.id, fresh.innerHTML);
    replace(document.getElementById(fresh.id), fresh);
  }
}

async function keepFresh() {
  if (!document.hidden) await refresh().catch(() => showPulse(false));
  setTimeout(keepFresh, REFRESH_MS);
}

// Send a form's request; on failure, show why inside the form.
async function send(form, url, request) {
  const problem = form.querySelector(".problem");
  try {
    const response = await fetch(url, { method: "POST", ...request });
    problem.textContent = response.ok ? "" : (await response.json()).error;
    return response.ok;
  } catch {
    problem.textContent = "The service did not answer.";
    return false;
  }
}

const forms = {
  try(form) {
    const given = [...new FormData(form)].filter(([, value]) => value);
    open(`${form.getAttribute("action")}?${new URLSearchParams(given)}`);
  },
  async "sign-in"(form) {
    const headers = { Authorization: `Bearer ${form.elements.token.value.trim()}` };
    if (await send(form, "/session", { headers })) location.reload();
  },
  async decide(form) {
    const decision = Object.fromEntries(new FormData(form));
    const headers = { "Content-Type": "application/json" };
    if (!(await send(form, form.dataset.url, { headers, body: JSON.stringify(decision) }))) return;
    localStorage.setItem("streamer.by", decision.by);
    form.closest("dialog").close();
    setTimeout(refresh, 300);
  },
};

addEventListener("submit", (event) => {
  const handle = forms[event.target.dataset.form];
  if (!handle) return;
  event.preventDefault();
  handle(event.target);
});

addEventListener("click", async ({ target }) => {
  if (target.matches("[data-close]")) target.closest("dialog").close();
  if (target.matches("[data-open]")) {
    const dialog = document.getElementById(target.dataset.open);
    const form = dialog.querySelector("form");
    form.reset();
    form.elements.by.value = localStorage.getItem("streamer.by") ?? "";
    dialog.showModal();
  }
  if (target.matches("[data-sign-out]")) {
    await fetch("/session", { method: "DELETE" });
    location.reload();
  }
});

// A link that is replaced between press and release would lose the click.
addEventListener("pointerdown", () => (pressing = true));
for (const end of ["pointerup", "pointercancel", "contextmenu"]) {
  addEventListener(end, () => (pressing = false));
}

if (pulse) setTimeout(keepFresh, REFRESH_MS);

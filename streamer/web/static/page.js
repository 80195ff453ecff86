// The entry of every page: signing in and out, and what live.js and decide.js add.

import { call, keepKey } from "./call.js";
import "./decide.js";
import "./live.js";

const forms = {
  try(form) {
    const given = [...new FormData(form)].filter(([, value]) => value);
    open(`${form.getAttribute("action")}?${new URLSearchParams(given)}`);
  },
  async "sign-in"(form) {
    const token = form.elements.token.value.trim();
    try {
      if (!/^[!-~]+$/.test(token)) throw new Error("A token has only ASCII characters, and no spaces.");
      keepKey(await call("POST", "/session", undefined, { Authorization: `Bearer ${token}` }));
      location.reload();
    } catch (error) {
      form.querySelector(".problem").textContent = error.message;
    }
  },
};

addEventListener("submit", (event) => {
  const handle = forms[event.target.dataset.form];
  if (!handle) return;
  event.preventDefault();
  handle(event.target);
});

document.querySelector("[data-sign-out]")?.addEventListener("click", async () => {
  try {
    await call("DELETE", "/session");
    location.reload();
  } catch (error) {
    const failure = document.getElementById("failure");
    failure.textContent = `You are still signed in. ${error.message}`;
    failure.hidden = false;
  }
});

// Boxes in pixels take their frame from the picture, and a link that is no picture shows nothing.
function settle(image) {
  if (!image.naturalWidth) return image.remove();
  if (!image.matches("[data-measure]")) return;
  const drawing = image.nextElementSibling;
  drawing.setAttribute("viewBox", `0 0 ${image.naturalWidth} ${image.naturalHeight}`);
  for (const number of drawing.querySelectorAll("text")) number.setAttribute("font-size", image.naturalWidth / 28);
}
for (const end of ["load", "error"]) {
  document.addEventListener(end, ({ target }) => target.matches?.("img") && settle(target), true);
}
for (const image of [...document.images]) if (image.complete) settle(image);

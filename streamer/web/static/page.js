// The entry of every page: signing in and out, downloads, and what live.js and decide.js add.

import { call, keepKey, showFailure } from "./call.js";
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
      keepKey(await call("POST", "/session", undefined, { headers: { Authorization: `Bearer ${token}` } }));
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
    showFailure(`You are still signed in. ${error.message}`);
  }
});

// Left to the browser, a download that is refused would say only that it failed.
addEventListener("click", async (event) => {
  const link = event.target.closest("a[download][href^='/']");
  if (!link) return;
  event.preventDefault();
  showFailure("");
  link.ariaBusy = "true";
  try {
    const response = await call("GET", link.href, undefined, { patient: true });
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: link.download }).click();
    setTimeout(URL.revokeObjectURL, 60_000, href);
  } catch (error) {
    showFailure(`${link.download} was not downloaded. ${error.message}`);
  }
  link.ariaBusy = null;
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

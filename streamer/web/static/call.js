// Requests that a person makes. A failure is an Error whose message can be shown as it is.

const KEY = "X-Streamer-Key";
const TIMEOUT_MS = 30_000;

export function keepKey(response) {
  localStorage.setItem(KEY, response.headers.get(KEY) ?? "");
}

export function showFailure(text) {
  const notice = Object.assign(document.getElementById("failure"), { textContent: text, hidden: !text });
  if (text) notice.scrollIntoView({ block: "nearest" });
}

function sentence(text) {
  return text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}

export async function call(method, url, body, { headers, keepalive, patient } = {}) {
  let response;
  try {
    response = await fetch(url, {
      method,
      keepalive,
      headers: { "Content-Type": "application/json", [KEY]: localStorage.getItem(KEY) ?? "", ...headers },
      body: JSON.stringify(body),
      signal: patient ? undefined : AbortSignal.timeout(TIMEOUT_MS),
    });
  } catch {
    throw new Error("The service did not answer. Try again.");
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  let message = error ? sentence(error) : `The service did not answer (${response.status}). Try again.`;
  if (response.status === 401 && url !== "/session") message = "Your sign-in has ended. Sign in again.";
  throw Object.assign(new Error(message), { status: response.status });
}

// Small behaviours that the content security policy keeps out of the markup.
document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const snippet = target.previousElementSibling;
  getSelection().selectAllChildren(snippet);
  // There is no clipboard over plain HTTP; the selection is then ready for Ctrl-C.
  await navigator.clipboard?.writeText(snippet.textContent);
  target.textContent = navigator.clipboard ? "Copied" : "Selected";
});

const account = document.querySelector(".account");
document.addEventListener("click", ({ target }) => {
  if (account && !account.contains(target)) account.open = false;
});

// A double click sends a form once. The guard lapses, since the first request may be stopped.
const REPEAT_MS = 2000;
let sent = null;
document.addEventListener("submit", (event) => {
  const form = event.target;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  const isRepeat = sent?.form === form && sent.button === event.submitter && Date.now() - sent.at < REPEAT_MS;
  if (isRepeat || (question && !confirm(question))) event.preventDefault();
  if (!event.defaultPrevented && form.method === "post") sent = { form, button: event.submitter, at: Date.now() };
});
addEventListener("pageshow", () => (sent = null));

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && account) account.open = false;
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    search.focus();
  }
});

// htmx shows nothing when a button's request fails.
function sayNotDone({ detail: { xhr, requestConfig } }) {
  if (requestConfig.verb !== "post") return;
  const causes = {
    0: "the server did not answer",
    403: "you may not do it, or have signed in again since this page was loaded",
    404: "what it is about no longer exists",
  };
  const isPlain = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  const cause = (isPlain && xhr.responseText) || causes[xhr.status] || `the server answered ${xhr.status}`;
  const notice = document.createElement("p");
  notice.className = "notice failed";
  notice.textContent = `That was not done: ${cause}.`;
  document.getElementById("notices").replaceChildren(notice);
}
document.addEventListener("htmx:responseError", sayNotDone);
document.addEventListener("htmx:sendError", sayNotDone);

// Reloading must not post the form again, and make a second secret.
if (document.querySelector("[data-shown-once]")) history.replaceState(null, "", location.href);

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

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && account) account.open = false;
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    search.focus();
  }
});

// Reloading must not post the form again, and make a second secret.
if (document.querySelector("[data-shown-once]")) history.replaceState(null, "", location.href);

// Keeps the board's menus filled, and asks again for a filter that the server never applied.
(() => {
  const form = document.querySelector(".filters");
  const unapplied = document.getElementById("unapplied");
  let mustAskAgain = false;

  // Option by option, since replacing a menu would shut it and could undo a choice just made.
  function fillMenus() {
    for (const list of document.querySelectorAll("#menus datalist")) {
      const menu = form.elements[list.dataset.menu];
      const names = [...list.options].map((option) => option.value);
      for (const option of [...menu.options].slice(1)) {
        if (!option.selected && !names.includes(option.value)) option.remove();
      }
      const present = new Map([...menu.options].map((option) => [option.value, option]));
      let previous = menu.options[0];
      for (const name of names) {
        const option = present.get(name) ?? new Option(name, name);
        if (!option.isConnected) previous.after(option);
        previous = option;
      }
    }
  }

  function settle(failed) {
    mustAskAgain = failed;
    unapplied.hidden = !failed;
  }

  for (const failure of ["htmx:sendError", "htmx:responseError", "htmx:timeout"]) {
    form.addEventListener(failure, () => settle(true));
  }
  form.addEventListener("htmx:afterRequest", ({ detail }) => detail.successful && settle(false));
  document.addEventListener("htmx:afterSwap", fillMenus);
  document.addEventListener("htmx:wsAfterMessage", ({ detail }) => {
    if (detail.message.includes('id="menus"')) fillMenus();
    if (mustAskAgain && detail.message.startsWith("<!-- heartbeat")) {
      mustAskAgain = false;
      form.requestSubmit();
    }
  });
})();

// Puts the count in the tab's title, and keeps rows in place, still live, while the pointer is on them.
(() => {
  const plainTitle = document.title.replace(/^\(\d+\) /, "");
  const rows = () => [...document.querySelectorAll("#list tbody tr")];
  let frozen = null; // The rows as the user sees them.
  let wanted = null; // The ids in the server's order, while that differs.

  function arrange(elements) {
    const focused = document.activeElement;
    document.querySelector("#list tbody")?.replaceChildren(...elements);
    focused.focus({ preventScroll: true });
  }

  function afterPush({ detail }) {
    const count = Number(document.getElementById("summary").dataset.attention);
    document.title = count ? `(${count}) ${plainTitle}` : plainTitle;
    if (!frozen) return;
    const current = new Map(rows().map((row) => [row.id, row]));
    const reordered = detail.message.includes('id="list"');
    if (reordered) wanted = [...current.keys()];
    // A row that has left stays as a faded placeholder, and a new one waits at the end.
    for (const row of frozen) row.classList.toggle("gone", Boolean(wanted) && !wanted.includes(row.id));
    frozen = [...new Set([...frozen.map((row) => current.get(row.id) ?? row), ...current.values()])];
    if (reordered) arrange(frozen);
  }

  function thaw() {
    if (wanted) arrange(wanted.map((id) => document.getElementById(id)).filter(Boolean));
    frozen = wanted = null;
  }

  document.addEventListener("pointermove", ({ target, pointerType }) => {
    if (pointerType !== "touch" && target.closest?.("#list tbody")) frozen ??= rows();
    else thaw();
  });
  document.documentElement.addEventListener("pointerleave", thaw);
  document.addEventListener("visibilitychange", thaw);
  // A new filter is the user's own doing.
  document.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.requestConfig.verb === "get") frozen = wanted = null;
  });
  document.addEventListener("htmx:wsAfterMessage", afterPush);
})();

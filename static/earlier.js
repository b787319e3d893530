// Shows the window as it was at the point that is chosen on the chart.
(() => {
  const panel = document.getElementById("earlier");
  const points = () => [...document.querySelectorAll("#chart [data-at]")];
  let chosen = null;

  function mark() {
    for (const point of points()) point.classList.toggle("chosen", point.dataset.at === chosen);
  }

  function choose(at) {
    chosen = at;
    mark();
    htmx.trigger(panel, "htmx:abort");
    if (at) htmx.ajax("GET", panel.dataset.url, { source: panel, target: panel, values: { at } });
    else panel.replaceChildren();
  }

  document.addEventListener("click", ({ target }) => {
    const point = target.closest("#chart [data-at]");
    if (point) choose(point.dataset.at);
    if (target.closest("#back-to-now")) choose(null);
  });
  document.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Escape") choose(null);
    if (!step || event.target.id !== "plot") return;
    const times = [...new Set(points().map((point) => point.dataset.at))];
    const place = times.includes(chosen) ? times.indexOf(chosen) : times.length;
    choose(times[Math.max(place + step, 0)] ?? null);
  });
  document.addEventListener("htmx:wsAfterMessage", mark);
})();

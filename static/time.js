// Shows times in the viewer's zone and keeps ages current, so the server need not re-render them.
(() => {
  const STALE_MS = 10 * 60 * 1000;
  const minute = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const date = { day: "numeric", month: "short" };
  const formats = Object.fromEntries(
    Object.entries({ minute, date, second: { ...minute, second: "2-digit" }, both: { ...date, ...minute }, weekday: { weekday: "short", ...minute } })
      .map(([name, options]) => [name, new Intl.DateTimeFormat(undefined, options)]),
  );

  function age(moment) {
    const seconds = (Date.now() - moment) / 1000;
    for (const [size, unit] of [[86400, "d"], [3600, "h"], [60, "min"], [5, "s"]]) {
      if (seconds >= size) return `${Math.floor(unit === "s" ? seconds : seconds / size)} ${unit} ago`;
    }
    return "just now";
  }

  function text(moment, style) {
    if (style === "age") return age(moment);
    const today = moment.toDateString() === new Date().toDateString();
    const hoursAhead = (moment - Date.now()) / 3600000;
    if (style === "near" && (today || Math.abs(hoursAhead) < 12)) return formats.minute.format(moment);
    if (style === "near") return formats[hoursAhead > 0 && hoursAhead < 6 * 24 ? "weekday" : "both"].format(moment);
    return formats[style === "moment" ? (today ? "second" : "both") : style].format(moment);
  }

  function countDown(element) {
    const left = Math.ceil((new Date(element.dataset.warmUntil) - Date.now()) / 1000);
    element.classList.toggle("cold", left <= 0);
    element.classList.toggle("soon", left <= 60);
    const shown = left > 600 ? `${Math.floor(left / 60)} min` : `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
    if (left > 0) element.querySelector(".countdown").textContent = shown;
  }

  function refresh() {
    document.querySelectorAll("[data-warm-until]").forEach(countDown);
    for (const element of document.querySelectorAll("[data-time]")) {
      const shown = text(new Date(element.getAttribute("datetime")), element.dataset.time);
      if (element.textContent !== shown) element.textContent = shown;
    }
    for (const element of document.querySelectorAll("[data-updated]")) {
      element.classList.toggle("stale", Date.now() - new Date(element.dataset.updated) > STALE_MS);
    }
  }

  // The server reads this to say where the viewer's days begin.
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const told = () => document.cookie.split("; ").includes(`ullage_zone=${zone}`);
  if (!told()) {
    document.cookie = `ullage_zone=${zone}; path=/; max-age=31536000; samesite=lax`;
    const shown = document.querySelector("[data-zone]")?.dataset.zone;
    if (told() && shown && shown !== zone) location.reload();
  }

  refresh();
  setInterval(refresh, 1000);
  document.addEventListener("htmx:wsAfterMessage", refresh);
  document.addEventListener("htmx:afterSwap", refresh);
})();

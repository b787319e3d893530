// Keeps the tab's title and the forms in step with a session that is changed elsewhere.
document.addEventListener("htmx:wsAfterMessage", () => {
  const saved = document.getElementById("saved");
  document.title = `${saved.dataset.title} · Ullage`;
  for (const { value, dataset } of saved.children) {
    const field = document.querySelector(`main [name="${dataset.field}"]`);
    if (!field) continue; // A lead may look, and has no forms.
    if (field.form.querySelector(".error, .callout.bad")) continue; // It holds what was refused.
    // A browser shows a new default only in a field that the user has not typed in.
    if (field.defaultValue !== value) field.defaultValue = value;
    field.placeholder = dataset.placeholder ?? field.placeholder;
  }
});

// A turn that ends while its owner has this page in view has been looked at.
(() => {
  const url = document.getElementById("seen")?.dataset.url;
  let told;

  async function tell() {
    const finished = document.getElementById("head").dataset.unseen;
    if (!url || !finished || finished === told || document.visibilityState !== "visible") return;
    told = finished;
    const request = { method: "POST", headers: JSON.parse(document.body.getAttribute("hx-headers")) };
    const reply = await fetch(`${url}?${new URLSearchParams({ finished_at: finished })}`, request).catch(() => null);
    if (!reply || reply.status >= 500) told = null; // The next heartbeat tries again.
  }

  document.addEventListener("htmx:wsAfterMessage", tell);
  document.addEventListener("visibilitychange", tell);
})();

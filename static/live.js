// Keeps a page's socket alive, says so when it is not, and keeps pushes from disturbing the user.
(() => {
  const SILENCE_MS = 7000; // The server sends a heartbeat every two seconds.
  const LONGEST_HOLD_MS = 4000;
  const status = document.getElementById("connection");
  if (!status) return;

  // The extension retries after a few close codes only, so all reconnecting is done here.
  htmx.config.wsReconnectDelay = () => 2 ** 31 - 1;

  let failures = 0;
  let retry, silence;
  let formSentAt = 0;

  function show(live) {
    status.textContent = live ? "Live" : "Offline";
    document.body.dataset.connection = live ? "live" : "lost";
    document.getElementById("offline").hidden = live;
  }

  function expectSignOfLife() {
    clearTimeout(silence);
    silence = setTimeout(lost, SILENCE_MS);
  }

  function lost() {
    show(false);
    held = [];
    clearTimeout(silence);
    clearTimeout(retry);
    retry = setTimeout(reconnect, Math.min(250 * 2 ** failures++, 3000) * (1 + Math.random() / 2));
  }

  async function reconnect() {
    // A refused socket does not say why. The page does: signed out, not allowed, or gone.
    const signal = AbortSignal.timeout(SILENCE_MS);
    const page = await fetch(location.href, { method: "HEAD", redirect: "manual", signal }).catch(() => null);
    if (!page) return lost();
    if (page.type === "opaqueredirect" || [403, 404].includes(page.status)) {
      // A form such as Delete is itself the cause, and a reload would cancel its way onward.
      return Date.now() - formSentAt < SILENCE_MS ? lost() : location.reload();
    }
    const element = document.querySelector("[ws-connect]");
    htmx.swap(element, element.outerHTML, { swapStyle: "outerHTML", settleDelay: 0 });
    expectSignOfLife();
  }

  // Pushes wait while a button is down, since replacing its target would swallow the click.
  let held = [];
  let socket, pressed, heldSince, replaying, focused, confirmed;

  function release() {
    if (!held.length || (pressed && Date.now() - heldSince < LONGEST_HOLD_MS)) return;
    replaying = true;
    for (const data of held.splice(0)) socket.dispatchEvent(new MessageEvent("message", { data }));
    replaying = false;
  }

  const on = (name, handler) => document.addEventListener(name, handler);
  on("htmx:wsOpen", (event) => {
    socket = event.detail.event.target;
    confirmed = null;
    held = [];
  });
  on("htmx:wsClose", lost);
  on("htmx:wsBeforeMessage", (event) => {
    const { message } = event.detail;
    const heartbeat = message.match(/^<!-- heartbeat (\d+)/);
    // The server drops a viewer that lags.
    if (heartbeat && !replaying && heartbeat[1] !== confirmed) socket.send((confirmed = heartbeat[1]));
    failures = 0;
    clearTimeout(retry);
    expectSignOfLife();
    if (document.body.dataset.connection !== "live") show(true);
    if (!replaying && (held.length || pressed)) {
      if (!held.length) heldSince = Date.now();
      held.push(message);
      event.preventDefault();
    }
    focused = document.activeElement.id;
  });
  on("htmx:wsAfterMessage", () => {
    if (focused && document.activeElement === document.body) {
      document.getElementById(focused)?.focus({ preventScroll: true });
    }
  });
  on("pointerdown", () => (pressed = true));
  on("pointerup", () => setTimeout(() => (pressed = false)));
  on("pointercancel", () => (pressed = false));
  on("pointermove", (event) => {
    pressed &&= event.buttons > 0; // A menu or a drag can swallow the release.
  });
  addEventListener("submit", (event) => {
    if (!event.defaultPrevented) formSentAt = Date.now();
  });
  addEventListener("offline", lost);
  setInterval(release, 100);
  expectSignOfLife();
})();

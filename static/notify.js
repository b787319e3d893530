// Turns new alerts into the browser's own notifications, on whichever page is open.
(() => {
  const WANTED = "ullage-notify";
  const SHOWN = "ullage-notified-until";
  const MOST_AT_ONCE = 5;
  const RETRY_MS = 3000;
  const possible = "Notification" in window && isSecureContext;
  const wanted = () => possible && Notification.permission === "granted" && localStorage.getItem(WANTED);
  let socket;

  function listen() {
    if (socket || !wanted()) return;
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/alerts?feed=1`);
    let confirmed;
    socket.onmessage = ({ data }) => {
      const heartbeat = data.match(/^<!-- heartbeat (\d+)/);
      if (!heartbeat) show([...new DOMParser().parseFromString(data, "text/html").querySelectorAll("li")]);
      else if (heartbeat[1] !== confirmed) socket.send((confirmed = heartbeat[1]));
    };
    socket.onclose = () => {
      socket = null;
      setTimeout(listen, RETRY_MS);
    };
  }

  // The mark is shared between tabs, and the tag makes one notification of two that race.
  function show(alerts) {
    const mark = localStorage.getItem(SHOWN);
    localStorage.setItem(SHOWN, alerts[0]?.dataset.at ?? mark ?? "");
    if (mark === null || !wanted()) return;
    const fresh = alerts.filter((one) => one.dataset.at > mark).reverse();
    const title = (alert) => alert.querySelector("a").textContent;
    if (fresh.length > MOST_AT_ONCE) {
      notify(`${fresh.length} new alerts`, fresh.map(title).join("\n"), fresh[0], "/alerts/");
      return;
    }
    for (const alert of fresh) {
      notify(title(alert), alert.querySelector("p").textContent, alert, alert.querySelector("a").getAttribute("href"));
    }
  }

  function notify(title, body, alert, href) {
    new Notification(title, { body, tag: `ullage-${alert.dataset.id}` }).onclick = () => {
      focus();
      location.assign(href);
    };
  }

  const button = document.getElementById("notify");

  function describe() {
    const blocked = possible && Notification.permission === "denied";
    button.hidden = !possible || blocked;
    button.textContent = wanted() ? "Stop notifying me" : "Notify me in this browser";
    document.getElementById("notify-state").textContent =
      !possible ? "Browser notifications need HTTPS or localhost"
      : blocked ? "This browser blocks Ullage's notifications"
      : wanted() ? "This browser notifies you while any Ullage tab is open" : "";
  }

  if (button) {
    describe();
    button.addEventListener("click", async () => {
      if (wanted()) {
        localStorage.removeItem(WANTED);
        socket?.close();
      } else if ((await Notification.requestPermission()) === "granted") {
        localStorage.setItem(WANTED, "yes");
        localStorage.removeItem(SHOWN);
        listen();
      }
      describe();
    });
  }
  listen();
})();

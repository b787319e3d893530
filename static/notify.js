// Turns new alerts into the browser's own notifications, on whichever page is open.
(() => {
  const WANTED = "ullage-notify";
  const SHOWN = "ullage-notified-until";
  const RETRY_MS = 3000;
  const possible = "Notification" in window && isSecureContext;
  const wanted = () => possible && Notification.permission === "granted" && localStorage.getItem(WANTED);
  let socket;

  function listen() {
    if (socket || !wanted()) return;
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/alerts?feed=1`);
    socket.onmessage = ({ data }) => {
      const heartbeat = data.match(/^<!-- heartbeat (\d+)/);
      if (heartbeat) socket.send(heartbeat[1]);
      else show([...new DOMParser().parseFromString(data, "text/html").querySelectorAll("li")]);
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
    for (const alert of alerts.filter((one) => one.dataset.at > mark).reverse()) {
      const link = alert.querySelector("a");
      const options = { body: alert.querySelector("p").textContent, tag: `ullage-${alert.dataset.id}` };
      new Notification(link.textContent, options).onclick = () => {
        focus();
        location.assign(link.getAttribute("href"));
      };
    }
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

// Shows times in the reader's own zone.

const relative = new Intl.RelativeTimeFormat("en");
const UNITS = { day: 86400, hour: 3600, minute: 60, second: 1 };

function fromNow(time) {
  const seconds = (time - Date.now()) / 1000;
  const unit = Object.keys(UNITS).find((name) => Math.abs(seconds) >= UNITS[name]);
  return unit ? relative.format(Math.round(seconds / UNITS[unit]), unit) : "just now";
}

export function showTimes(root) {
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    element.title = time.toLocaleString();
    element.textContent = "exact" in element.dataset ? time.toLocaleTimeString() : fromNow(time);
  }
}

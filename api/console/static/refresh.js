// Fetches the page again and changes only what differs, so that focus, scrolling and typed text stay.

import { showTimes } from "./times.js";

// These belong to the reader, and not to the server.
const KEPT = new Set(["open", "viewBox", "data-selected"]);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const identity = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? ""}`;

function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()]).difference(KEPT)) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  const spare = Map.groupBy(old.childNodes, identity);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(identity(child))?.shift(), child]);
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = old.firstChild;
  for (const [kept, child] of pairs) {
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? child, next);
    if (kept) morph(kept, child);
  }
}

// A list must not move another row's button under the pointer.
const isAiming = () => document.querySelector("dialog[open], [data-holds-still] button:hover");

async function refresh(main) {
  const reply = await fetch(location.href, { headers: { "X-Refresh": "1" } });
  if (reply.redirected) location.assign(reply.url);
  if (!reply.ok) throw new Error(reply.statusText);
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (reply.redirected || isAiming()) return;
  showTimes(fresh);
  morph(main, fresh.querySelector("main"));
  document.title = fresh.title;
}

export async function keepFresh() {
  const main = document.querySelector("main");
  const stale = document.getElementById("stale");
  showTimes(document);
  setInterval(showTimes, 10_000, document);
  let took = 0;
  while (main.dataset.refresh) {
    // A slow server is asked less often.
    await pause(Math.max(Number(main.dataset.refresh), took, stale.hidden ? 0 : 3000));
    if (document.hidden) continue;
    const began = performance.now();
    stale.hidden = await refresh(main).then(
      () => true,
      () => false,
    );
    took = performance.now() - began;
  }
}

export async function keepCounting() {
  const badges = document.querySelectorAll("[data-count]");
  for (; badges.length; await pause(5000)) {
    if (document.hidden) continue;
    const counts = await fetch("/console/counts")
      .then((reply) => reply.json())
      .catch(() => ({}));
    for (const badge of badges) badge.textContent = counts[badge.dataset.count] || "";
  }
}

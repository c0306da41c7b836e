// Asks before the operator leaves a page that holds their work, whether by a link, Back or a reload.
import { h } from "./dom.js";
import { ask } from "./forms.js";

let loss = () => null;

/** Until `release`, leaving asks first whenever `words()` says what would be lost. */
export function hold(words) {
  loss = words;
}

export function release() {
  loss = () => null;
}

export function isHeld() {
  return Boolean(loss());
}

export async function mayLeave() {
  return !isHeld() || ask("Leave this page?", h("p", loss()), "Leave anyway", undefined, { danger: true, dismiss: "Stay" });
}

/** Call `route` for each new address, unless the operator chooses to stay. */
export function onLeaving(route) {
  let isAsking = false;
  // A link is stopped before it is followed, so that staying adds nothing to the history.
  addEventListener("click", async (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || !isHeld() || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (link.href === location.href || !(await mayLeave())) return;
    release();
    location.assign(link.href);
  });
  // Back cannot be stopped, so staying puts the page's address on top again.
  addEventListener("hashchange", async ({ oldURL }) => {
    if (isAsking) return;
    isAsking = true;
    const isLeaving = await mayLeave();
    isAsking = false;
    if (isLeaving) route();
    else if (location.href !== oldURL) history.pushState(null, "", oldURL);
  });
}

addEventListener("beforeunload", (event) => isHeld() && event.preventDefault());

// Keeps the operator on a page that holds something which cannot be had again, such as a badge.
import { h } from "./dom.js";
import { ask } from "./forms.js";

let loss = null;

/** Until `release`, leaving asks first, in these words. */
export function hold(words) {
  loss = words;
}

export function release() {
  loss = null;
}

export function isHeld() {
  return loss !== null;
}

export async function mayLeave() {
  return !isHeld() || ask("Leave this page?", h("p", loss), "Leave anyway", release, { danger: true, dismiss: "Stay" });
}

addEventListener("beforeunload", (event) => isHeld() && event.preventDefault());

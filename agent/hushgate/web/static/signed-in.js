// Keeps a page true to who is signed in. A sign-in can end, another tab can replace it, and an
// admin can change its role. The server refuses the page's requests until the page has caught up.
import { api, connection } from "./api.js";
import { h } from "./dom.js";
import { inWords } from "./format.js";
import { action, openDialog } from "./forms.js";
import { session } from "./session.js";
import { signInForm } from "./sign-in.js";
import { notice, toast } from "./widgets.js";

/** It shows while the page's operator is not the one who is signed in. */
export const signedOutBanner = notice(
  h("div.row.spread", "You are no longer signed in here.", action("Sign in again", () => check(true), "compact")),
  "warn",
);
signedOutBanner.hidden = true;

let frame;
let dialog = null;

/** `begin(session)` draws the page afresh, `redraw()` keeps what it holds, and `signOut()` ends it. */
export function followSignIn(callbacks) {
  frame = callbacks;
  connection.addEventListener("sign-in-lost", ({ detail: method }) => check(method !== "GET"));
  addEventListener("focus", () => check());
  document.addEventListener("visibilitychange", () => document.hidden || check());
}

// After Cancel, only a deliberate step asks again. Today's own polling must not.
async function check(isDeliberate = false) {
  const shown = session.operator;
  const present = shown && (await api("GET", "session").catch(() => null));
  if (!present || session.operator !== shown) return;
  if (present.operator?.name === shown.name) return takeUp(present);
  if (!dialog && (isDeliberate || signedOutBanner.hidden)) askAgain(present);
  signedOutBanner.hidden = false;
}

function takeUp(answer) {
  const { name, role } = session.operator;
  dialog?.close();
  if (answer.operator.name !== name) return frame.begin(answer);
  Object.assign(session, answer);
  signedOutBanner.hidden = true;
  if (answer.operator.role !== role) {
    toast(`Your role is now ${inWords(answer.operator.role)}.`, "warn");
    frame.redraw();
  }
  connection.dispatchEvent(new Event("signed-in"));
}

// The page stays behind the dialog, so that what was typed into it is not lost.
function askAgain(present) {
  const [name, other] = [session.operator.name, present.operator?.name];
  const beside = [
    other ? action(`Go on as ${other}`, () => takeUp(present)) : action("Sign out", frame.signOut),
    action("Cancel", () => dialog.close()),
  ];
  const cause = other && `${other} has signed in, in another tab of this browser. `;
  const words = h("p", cause, `Sign in again as ${name} to keep what is on this page.`);
  dialog = openDialog("Your sign-in has ended", words, signInForm(takeUp, name, beside));
  dialog.addEventListener("close", () => (dialog = null));
  dialog.querySelector("[type=password]").focus();
}

// What the list and a person's page both need.
import { api } from "../../api.js";
import { inWords } from "../../format.js";
import { can, session } from "../../session.js";
import { tag } from "../../widgets.js";

export const STATUSES = {
  active: ["Active", "good"],
  not_started: ["Not started", ""],
  expired: ["Ended", "warn"],
  consent_expired: ["Consent ran out", "warn"],
  suspended: ["Suspended", "bad"],
  offboarded: ["Left", ""],
};
const MODES = {
  badge: " with a badge",
  pin: " with a PIN",
  "card-first": " after their card",
  name: " for logging in",
  "chosen-by-face": " after their face",
};

export function statusTag(person) {
  return tag(...STATUSES[person.status]);
}

export function credentialInWords({ modality, finger, mode }) {
  return inWords((finger ?? modality).replaceAll("-", " ")) + (MODES[mode] ?? "");
}

export function waysIn(person) {
  const card = person.card_use === "opens" && "Card";
  const ways = [...person.credentials.map(credentialInWords), card, person.code && "Keypad code"];
  return [...new Set(ways.filter(Boolean))];
}

/** A paired gate's people are changed at its kiosk. */
export function mayEdit() {
  return can("desk") && session.is_kiosk;
}

export async function groupNames(signal) {
  return Object.keys((await api("GET", "rules", { signal })).groups ?? {});
}

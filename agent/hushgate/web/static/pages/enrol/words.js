// The receptionist's words for modalities, modes and credentials.
import { h } from "../../dom.js";
import { inWords } from "../../format.js";

const NOUNS = { finger: "fingerprint" };
const MODES = {
  badge: "with a badge",
  pin: "with a PIN",
  "card-first": "after their card",
  "chosen-by-face": "after their face",
};

export function noun(modality) {
  return NOUNS[modality] ?? modality;
}

export function credentialInWords({ modality, finger, mode }) {
  const what = finger ? `${finger.replace("-", " ")}${finger.startsWith("finger") ? "" : " finger"}` : noun(modality);
  return `${what} ${MODES[mode] ?? "alone"}`;
}

/** The named fingers, and any further ones on this person's record. */
export function fingerOptions({ modality, person }) {
  const held = (person?.credentials ?? []).filter((one) => one.modality === modality.name && one.finger);
  const labels = new Set([...modality.labels, ...held.map((one) => one.finger)]);
  return [...labels].map((one) => [one, inWords(one.replace("-", " "))]);
}

export function listed(credentials) {
  return [...new Set(credentials.map(credentialInWords))].join(", ");
}

export function backButton(flow) {
  return h("button", { type: "button", onclick: flow.back }, "Back");
}

// Puts the API's messages into a front desk's words. They are written for the command line too,
// so they may name commands, settings and fields. `api` passes every message through here.
import { inWords } from "./format.js";

const ASK_INSTALLER = "Tell your installer.";
const WRONG_SETTING = "Something is wrong with how this site is set up.";

const FIELDS = {
  name: "Full name",
  first: "First name",
  last: "Last name",
  employee_id: "Employee ID",
  starts: "Access starts",
  expires: "Access ends",
  last_day: "Leaving date",
  inactive: "Suspended (yes or no)",
  left: "Has left (yes or no)",
  account_flags: "Active Directory flags",
  facility: "Card's facility code",
  card_alone: "Card opens alone",
  photo: "Photo's file name",
  person_id: "Hushgate ID",
  q: "Search",
  ignore: "Leave out",
};

// For sentences that have a next step in the console, or that say more than a setting's name.
const REWORDED = [
  [/End that first, with `.*?`\./, "Return it to normal first."],
  [/See `hushgate door status`.*?\./, "Look at the door's card and the System page."],
  [/See `hushgate list`\./, "Look for them under People."],
  [/Ask an admin for a new one, or run `.*?`\./, "Ask an admin for a new one."],
  [/Sign in, or send a valid token\./, "Sign in, and try again."],
  [/There is no broker\./, "This console has no network link to its gate."],
  [/Map each to status, .*?\./, "Say what each of them means, or leave it out."],
  [/To keep theirs, choose present-badge\./, "To keep theirs, choose “Add a finger or face”."],
  [/`open_after` needs a group's name, and `open_hours`/, "a door that waits for a group needs that group and its hours"],
  [/`doors` names one door twice/, "one door is named twice"],
  [/ - at `[^`]*`/, ""],
  [/Expected `\w+` of length <= (\d+)/, "That is too long. The limit is $1"],
  [/Expected `\w+` >= (\d+)/, "The least is $1"],
  [/Expected `\w+` <= (\d+)/, "The most is $1"],
  [/(Expected|Object contains unknown field|Object missing required field) `.*/, "That is not filled in as it should be."],
];

const FIELD_FIRST = /^(?:details\.)?([a-z_]+)(?:\[\d+\])?: /;
const BETWEEN_SENTENCES = /(?<=[.?])\s+(?=[A-Z`])/;
const INSTALLERS_WORDS = /`[^`]+`|\bhushgate-[a-z]+\b|\bsite\.toml\b|\bfirmware_notes\/|\[(rules|door\.\w+)\]|\b[a-z]+_[a-z]+ = |\bRun (chmod|tang-)/;

export function fieldInWords(name) {
  return Object.hasOwn(FIELDS, name) ? FIELDS[name] : inWords(name);
}

export function plainly(message) {
  const reworded = REWORDED.reduce((text, [old, plain]) => text.replace(old, plain), message);
  const labelled = reworded.replace(FIELD_FIRST, (_, name) => `${fieldInWords(name)}: `);
  const sentences = labelled.split(BETWEEN_SENTENCES);
  const kept = sentences.filter((one) => !INSTALLERS_WORDS.test(one));
  if (kept.length === sentences.length) return labelled;
  return [kept[0] !== sentences[0] && WRONG_SETTING, ...kept, ASK_INSTALLER].filter(Boolean).join(" ");
}

/** A reviver for JSON.parse. Names and other values that people gave are in other fields. */
export function withPlainMessages(key, value) {
  if (key === "message" && typeof value === "string") return plainly(value);
  if (!["warnings", "notes"].includes(key) || !Array.isArray(value)) return value;
  return value.map((one) => (typeof one === "string" ? plainly(one) : one));
}

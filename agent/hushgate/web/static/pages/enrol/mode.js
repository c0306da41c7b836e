// The third step: how they get in. It asks before anything that they have is ended or weakened.
import { api, refusal } from "../../api.js";
import { badgeReader } from "../../badges/reader.js";
import { fill, h } from "../../dom.js";
import { inWords } from "../../format.js";
import { ask, choice, field, form, select } from "../../forms.js";
import { card, tag } from "../../widgets.js";
import { backButton, fingerOptions, listed, noun } from "./words.js";

const WITHOUT_SAMPLES = ["card", "code"];
const PAN_PRIVATE =
  "This site is pan-private: it stores a face or finger only under a badge, so that a thief learns neither. " +
  "Walk-up, card first and PIN are therefore off. Only your installer can allow them.";
const DIGITS = { type: "password", inputmode: "numeric", pattern: "[0-9]{6,32}", required: true };

export function modeStep(flow) {
  return ({ more: presentSecret, "present-badge": underTheirBadge }[flow.form.way] ?? chooseMode)(flow);
}

function ways(flow) {
  const what = flow.modalities.length > 1 ? "face or finger" : noun(flow.modality.name);
  const walkUp = flow.modality.plain_mode === "walk-up" ? "Walk-up" : "By number";
  const badge = ["badge", ["Badge ", tag("Recommended", "good")], `They show a QR code, on paper or a phone, then their ${what}. A thief with this machine and its key learns nothing of their ${what} without the badge.`];
  const cost = `A thief with this machine and its key can recover their ${what}`;
  const lessPrivate = (label) => [label, " ", tag("Less private", "warn")];
  const weaker = [
    ["card-first", lessPrivate("Card first"), `They present their ordinary card, then their ${what}. It is as accurate as a badge. ${cost}.`],
    ["walk-up", lessPrivate(walkUp), `Their ${what}, with nothing to carry. ${cost}.`],
    ["pin", lessPrivate("PIN"), `They type a PIN, then show their ${what}. ${cost}, by guessing the PIN.`],
  ];
  const biometric = [badge, ...(flow.walk_up ? weaker : [])];
  const plain = [
    ["card", "Card only", "No biometric. Whoever holds the card gets in."],
    ["code", "Keypad code only", "No biometric. Whoever knows the code gets in."],
  ];
  return [...(flow.form.consent ? biometric : []), ...(flow.person ? [] : plain)];
}

function chooseMode(flow) {
  const offered = ways(flow);
  const chosen = offered.some(([way]) => way === flow.form.way) ? flow.form.way : offered[0][0];
  const radio = ([value, label, hint]) =>
    choice(label, { type: "radio", name: "way", value, checked: value === chosen }, hint);
  const [kind, digits] = [kindFields(flow), h("div.fields")];
  const element = form("Continue", (values) => next(flow, values), [
    h("fieldset.enrol-ways", h("legend.visually-hidden", "Way in"), offered.map(radio)),
    flow.form.consent && !flow.walk_up && h("p.muted.small", PAN_PRIVATE),
    kind,
    digits,
  ], { beside: backButton(flow) });

  const update = () => {
    const way = new FormData(element).get("way");
    kind.hidden = WITHOUT_SAMPLES.includes(way);
    fill(digits, digitFields(way));
    element.querySelector("button.primary").textContent = kind.hidden ? "Save" : "Continue";
  };
  element.addEventListener("change", ({ target }) => target.name === "way" && update());
  update();
  return card(`How will ${flow.name} get in?`, element);
}

/** The choice of face or finger. It keeps `flow.form` up to date. */
function kindFields(flow) {
  const box = h("div.fields");
  const onchange = ({ target }) => {
    flow.form[target.name] = target.value || null;
    if (target.name === "modality") draw().querySelector("select").focus();
  };
  const draw = () => {
    const { name, labels } = flow.modality;
    flow.form.modality = name;
    const named = fingerOptions(flow);
    if (!named.some(([one]) => one === flow.form.which)) flow.form.which = null;
    const kinds = flow.modalities.map((one) => [one.name, inWords(noun(one.name))]);
    const fingers = [["", "Not noted"], ...named];
    return fill(
      box,
      kinds.length > 1 && field("What to enrol", select({ name: "modality", onchange }, kinds, name)),
      labels.length > 0 && field("Which finger", select({ name: "which", onchange }, fingers, flow.form.which)),
    );
  };
  return draw();
}

function digitFields(way) {
  const what = { pin: "PIN", code: "code" }[way];
  return what && [
    field(`New ${what}`, { ...DIGITS, name: "digits" }, "At least 6 digits. Let them type it."),
    field(`The ${what} again`, { ...DIGITS, name: "again" }),
  ];
}

async function next(flow, values) {
  if (values.get("digits") !== values.get("again")) throw refusal("The two entries differ. Type both again.");
  Object.assign(flow.form, { way: values.get("way"), digits: values.get("digits") });
  if (!WITHOUT_SAMPLES.includes(flow.form.way)) return askThenCapture(flow);
  flow.capture.drop();
  return flow.save();
}

/** Only the losses that the operator has seen are agreed to, so the save refuses any other. */
async function askThenCapture(flow) {
  flow.person &&= await api("GET", `people/${flow.person.id}`);
  const { questions, duplicates } = await api("POST", "enrolment/effects", { body: flow.form });
  const list = h("ul.enrol-effects", questions.map(({ message }) => h("li", message)));
  const has = (start) => questions.some(({ reason }) => reason.startsWith(start));
  const keep = has("would_cancel_badges") && "If they still have a badge, “Add a finger or face” in the first step keeps it. ";
  const words = [list, h("p.muted", keep, "Nothing changes until you save.")];
  const options = { danger: true, dismiss: "Go back" };
  if (questions.length && !(await ask(`Change how ${flow.name} gets in?`, words, "Go on", undefined, options))) return;
  Object.assign(flow.form, { drop_protection: has("would_drop_"), erase_others: has("would_erase") });
  flow.duplicates = duplicates;
  flow.agreed = questions.map(({ message }) => message);
  flow.go("capture");
}

function underTheirBadge(flow) {
  const reader = badgeReader(flow.person, flow.signal);
  const hint = "If this face or finger is enrolled already. For a new model, or a changed appearance.";
  const replace = choice("Replace its present samples", { name: "replace", checked: flow.form.replace }, hint);
  const next = async (values) => {
    Object.assign(flow.form, { badge: null, badge_picture: null, replace: values.has("replace") }, await reader.read());
    await askThenCapture(flow);
  };
  return card(
    `Add to ${flow.name}'s badge`,
    form("Continue", next, [kindFields(flow), replace, reader], { beside: backButton(flow) }),
  );
}

/** Added samples keep the person's mode, so they need the badge or PIN that the person has. */
function presentSecret(flow) {
  const { mode } = flow.addingTo;
  const reader = mode === "badge" ? badgeReader(flow.person, flow.signal) : null;
  const next = async (values) => {
    Object.assign(flow.form, { digits: values.get("digits"), badge: null, badge_picture: null }, await reader?.read());
    await askThenCapture(flow);
  };
  const pin = mode === "pin" && field("Their PIN", { ...DIGITS, name: "digits" }, "Let them type it.");
  return card(
    `${flow.name} keeps their way in`,
    h("p.muted", `The new samples join their ${listed([flow.addingTo])}.`),
    form("Continue", next, [pin, reader], { beside: backButton(flow) }),
  );
}

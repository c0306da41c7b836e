// The third step: how they get in. It says beforehand what protection they would lose.
import { api, refusal } from "../../api.js";
import { fill, h } from "../../dom.js";
import { base64Of } from "../../files.js";
import { inWords } from "../../format.js";
import { ask, choice, field, form, select } from "../../forms.js";
import { card, notice, tag } from "../../widgets.js";
import { backButton, heldCredentials, listed, noun } from "./words.js";

const WITHOUT_SAMPLES = ["card", "code"];
const DIGITS = { type: "password", inputmode: "numeric", pattern: "[0-9]{6,32}", required: true };

export function modeStep(flow) {
  return flow.addingTo ? presentSecret(flow) : chooseMode(flow);
}

function ways(flow) {
  const what = flow.modalities.length > 1 ? "face or finger" : noun(flow.modality.name);
  const walkUp = flow.modality.plain_mode === "walk-up" ? "Walk-up" : "By number";
  const biometric = [
    ["badge", ["Badge ", tag("Recommended", "good")], `They show a QR code, then their ${what}. Even a thief with this machine and its key cannot test whose ${what} it holds, unless they steal the badge too.`],
    ["walk-up", walkUp, `Their ${what} with nothing to carry. A thief with this machine and its key could test whether a ${what} is theirs.`],
    ["pin", "PIN", `They type a PIN, then show their ${what}. It slows such a thief down, but a PIN can be guessed.`],
  ];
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
  const [kind, digits, losses] = [h("div.fields"), h("div.fields"), h("div.stack", { role: "status" })];
  const element = form("Continue", (values) => next(flow, values), [
    h("fieldset.enrol-ways", h("legend.visually-hidden", "Way in"), offered.map(radio)),
    kind,
    digits,
    losses,
  ], { beside: backButton(flow, "consent") });

  const update = (changed) => {
    const values = new FormData(element);
    const way = values.get("way");
    const isPlain = WITHOUT_SAMPLES.includes(way);
    flow.form.modality = values.get("modality") ?? flow.modality.name;
    if (changed === "which") flow.form.which = values.get("which") || null;
    if (!flow.modality.labels.includes(flow.form.which)) flow.form.which = null;
    if (!changed || changed === "modality") fill(kind, kindFields(flow));
    if (changed === "modality") kind.querySelector("select").focus();
    if (!changed || changed === "way") fill(digits, digitFields(way));
    kind.hidden = isPlain;
    fill(losses, warnings(flow, way).map((words) => notice(words, "warn")));
    element.querySelector("button.primary").textContent = isPlain ? "Save" : "Continue";
  };
  element.addEventListener("change", ({ target }) => update(target.name));
  update();
  return card(`How will ${flow.name} get in?`, element);
}

function kindFields(flow) {
  const kinds = flow.modalities.map(({ name }) => [name, inWords(noun(name))]);
  const fingers = flow.modality.labels.map((one) => [one, inWords(one.replace("-", " "))]);
  return [
    kinds.length > 1 && field("What to enrol", select({ name: "modality" }, kinds, flow.form.modality)),
    fingers.length > 0 &&
      field("Which finger", select({ name: "which" }, [["", "Not noted"], ...fingers], flow.form.which)),
  ];
}

function digitFields(way) {
  const what = { pin: "PIN", code: "code" }[way];
  return what && [
    field(`New ${what}`, { ...DIGITS, name: "digits" }, "At least 6 digits. Let them type it."),
    field(`The ${what} again`, { ...DIGITS, name: "again" }),
  ];
}

function warnings(flow, way) {
  const { same, others } = heldCredentials(flow);
  const badged = way === "badge" ? others.filter((one) => one.mode === "badge") : [];
  const open = way === "walk-up" ? [] : others.filter((one) => one.mode === "walk-up");
  const bypassed = way === "walk-up" ? others.filter((one) => ["badge", "pin"].includes(one.mode)) : [];
  return [
    bypassed.length && `This gives them a way in that goes round their ${listed(bypassed)}.`,
    same.length && `This replaces their ${listed(same)}.`,
    badged.length && `Their old badge stops working, and with it their ${listed(badged)}.`,
    open.length && `Their ${listed(open)} will still let them in with nothing else.`,
  ].filter(Boolean);
}

async function next(flow, values) {
  if (values.get("digits") !== values.get("again")) throw refusal("The two entries differ. Type both again.");
  Object.assign(flow.form, { way: values.get("way"), digits: values.get("digits"), drop_protection: false });
  if (WITHOUT_SAMPLES.includes(flow.form.way)) {
    flow.capture.drop();
    return flow.save();
  }
  try {
    await api("POST", "enrolment/check", { body: flow.form });
  } catch (error) {
    if (error.reason !== "would_drop_protection") throw error;
    const question = h("p", error.message);
    if (!(await ask("Lower their protection?", question, "Lower it", undefined, { danger: true }))) return;
    flow.form.drop_protection = true;
  }
  flow.go("capture");
}

/** Added samples keep the person's mode, so they need the badge or PIN that the person has. */
function presentSecret(flow) {
  const { mode } = flow.addingTo;
  const next = async (values) => {
    const [badge, picture] = [values.get("badge") || null, values.get("picture")];
    if (mode === "badge" && !badge && !picture.size) throw refusal("Scan their badge, or choose a picture of it.");
    const badge_picture = picture?.size ? await base64Of(picture) : null;
    Object.assign(flow.form, { digits: values.get("digits"), badge, badge_picture });
    await api("POST", "enrolment/check", { body: flow.form });
    flow.go("capture");
  };
  const fields = {
    pin: field("Their PIN", { ...DIGITS, name: "digits" }, "Let them type it."),
    badge: [
      field("Scan their badge", { name: "badge", type: "password" }, "Click here, then use the scanner."),
      field("Or a picture of it", { name: "picture", type: "file", accept: "image/*" }),
    ],
  };
  return card(
    `${flow.name} keeps their way in`,
    h("p.muted", `The new samples join their ${listed([flow.addingTo])}.`),
    form("Continue", next, fields[mode] ?? [], { beside: backButton(flow, "details") }),
  );
}

// The last step: what was saved, and the badge, which is shown only here.
import { api } from "../../api.js";
import { newBadge } from "../../badges/new-badge.js";
import { h } from "../../dom.js";
import { action } from "../../forms.js";
import { card, loaded, notice } from "../../widgets.js";
import { doorAnswers } from "../people/door-answers.js";
import { noun } from "./words.js";

const IF_LOST = "Without it they must enrol again.";

// These pass by themselves, so the person still needs to hear what to do at the door.
const PASSING = ["not_started", "out_of_hours", "holiday", "lockdown"];

function shutOut(doors, instruction) {
  const willPass = doors.some((one) => PASSING.includes(one.reason));
  return [notice("No door lets them in now.", "warn"), willPass && h("p", instruction)];
}

export function doneStep(flow) {
  const { saved } = flow;
  const { person, person_id: id, number, warnings } = saved;
  const { way } = flow.form;
  const what = noun(flow.modality.name);
  const byNumber = `At the door they type ${number}*#, then show their ${what}.`;
  const atTheDoor = {
    badge: `At the door they show this badge, then their ${what}.`,
    "present-badge": `At the door they show the badge that they have, then this ${what}.`,
    pin: `At the door they type ${number}*, their PIN and #, then show their ${what}.`,
    "walk-up": flow.modality.plain_mode === "walk-up" ? `At the door they show their ${what}.` : byNumber,
    "card-first": `At the door they present their card, then show their ${what}.`,
    card: "At the door they present their card.",
    code: `At the door they type ${number}*, their code and #.`,
    more: "They get in as before.",
  };
  const access = loaded(
    () => api("GET", `people/${id}/why`, { signal: flow.signal }),
    (doors) => [
      doors.some((one) => one.allowed) ? h("p", atTheDoor[way]) : shutOut(doors, atTheDoor[way]),
      doorAnswers(doors),
    ],
  );
  const another = () => (flow.person ? (location.hash = "#/enrol") : flow.restart());
  const next = h(
    "div.row",
    h("a.button", { href: `#/people/${id}` }, "Open their record"),
    action("Enrol someone else", another, "primary"),
  );
  // Neither secret is needed again.
  flow.saved = flow.form.digits = flow.form.badge = flow.form.badge_picture = null;
  return card(
    way === "more" ? `Samples were added for ${person}` : `${person} is enrolled`,
    warnings.map(({ message }) => notice(message, "warn")),
    access,
    saved.badge ? newBadge(saved, IF_LOST, next, flow.signal) : next,
  );
}

// A card for each door, with its state and its commands.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import { clock, inWords, moment } from "../../format.js";
import { action, ask, field, select } from "../../forms.js";
import { can } from "../../session.js";
import { notice, tag } from "../../widgets.js";

const MODES = {
  normal: ["Normal", "good"],
  held: ["Held open", "warn"],
  scheduled: ["Open by schedule", "warn"],
  lockdown: ["Locked down", "bad"],
};
const PENDING = {
  lockdown: "A lockdown is ordered, but the gate has not confirmed it.",
  normal: "A return to normal is ordered, but the gate has not confirmed it.",
};
const HOLDS = [["15", "15 minutes"], ["60", "1 hour"], ["240", "4 hours"], ["", "Until a time"]];
const OUTCOME_MILLISECONDS = 15000;
const LOCKDOWN = "Nobody gets in until it is returned to normal. The exit button still works.";

/** Return the element. Its `show(doors)` keeps each card, and so the keyboard's place. */
export function doorList(changed) {
  const cards = new Map();
  const grid = h("div.doors");
  // `path` is a command, and the gate's answer shows on the card of each door that it was for.
  const send = async (path, body) => {
    try {
      const results = [await api("POST", `doors/${path}`, { body })].flat();
      results.forEach((result) => cards.get(result.door)?.tell(result));
    } catch (error) {
      if (!body.door || ![409, 503].includes(error.status)) throw error;
      cards.get(body.door)?.tell({ message: error.message });
    }
    changed();
  };
  const confirm = (title, words, label, path, danger) => () =>
    ask(title, h("p", words), label, () => send(path, { all: true }), { danger });
  const lockAll = action(
    "Lock down all doors",
    confirm("Lock down all doors?", LOCKDOWN, "Lock down", "lockdown", true),
    "danger",
  );
  const releaseAll = action(
    "Return all to normal",
    confirm("Return all doors to normal?", "Every lockdown and hold ends.", "Return to normal", "normal"),
  );
  lockAll.hidden = releaseAll.hidden = true;
  grid.actions = can("desk") && [releaseAll, lockAll];
  grid.show = (doors) => {
    const shown = doors.map((door) => {
      if (!cards.has(door.door)) cards.set(door.door, doorCard(door.door, send));
      return cards.get(door.door).show(door);
    });
    const isSame = shown.length === grid.children.length;
    if (!isSame || shown.some((one, at) => one !== grid.children[at])) fill(grid, shown);
    lockAll.hidden = doors.length < 2;
    releaseAll.hidden = doors.length < 2 || !doors.some(needsRelease);
  };
  return grid;
}

function needsRelease(door) {
  return ["held", "lockdown"].includes(door.mode) || door.pending === "lockdown";
}

function doorCard(name, send) {
  const body = { door: name };
  const [state, details, outcome] = [h("span"), h("div.stack.tight"), h("div", { role: "status" })];
  const lockDown = () =>
    ask(`Lock down ${name}?`, h("p", LOCKDOWN), "Lock down", () => send("lockdown", body), { danger: true });
  const buttons = {
    unlock: action("Unlock", () => send("unlock", body), "primary"),
    hold: action("Hold open", () => askForHold(name, send)),
    normal: action("Return to normal", () => send("normal", body)),
    lockdown: action("Lock down", lockDown, "danger"),
  };
  const commands = can("desk") && h("div.row", Object.values(buttons));
  const heading = h("div.row.spread", h("h2", name), state);
  const card = h("section.card.door", { "aria-label": name }, heading, details, commands, outcome);
  let [clearing, told, shown] = [null, null, null];
  card.tell = (result) => {
    clearTimeout(clearing);
    told = result;
    fill(outcome, outcomeNotice(result));
    if (result.outcome === "obeyed") clearing = setTimeout(() => fill(outcome), OUTCOME_MILLISECONDS);
  };
  card.show = (door) => {
    if (told && isOvertaken(told, shown, door)) fill(outcome);
    shown = door;
    const [words, tone] = MODES[door.mode];
    const isKnown = door.running || door.mode === "lockdown";
    fill(state, isKnown ? tag(words, tone) : tag(door.running === null ? "Not heard from" : "Stopped", "warn"));
    fill(details, doorDetails(door));
    card.dataset.tone = door.alarms.length ? "bad" : isKnown ? tone : "warn";
    buttons.unlock.hidden = buttons.hold.hidden = door.mode === "lockdown" || door.can_unlock === false;
    buttons.normal.hidden = !needsRelease(door);
    buttons.lockdown.hidden = door.mode === "lockdown" && door.pending !== "normal";
    return card;
  };
  return card;
}

/** Whether the door has moved on from what a command's result says, perhaps by a colleague's order. */
function isOvertaken(result, before, now) {
  const changed = (key) => before[key] !== now[key];
  if (result.outcome === "pending") return now.pending ? changed("pending") && now.pending !== result.action : now.running;
  if (!result.mode) return changed("mode") || changed("running");
  return (changed("mode") && now.mode !== result.mode) || (changed("running") && !now.running);
}

function doorDetails(door) {
  const heard = door.last_contact ? `Last contact ${moment(door.last_contact)}.` : "No contact yet.";
  let contact = door.running ? "The gate is running." : "The gate is not running.";
  if (door.running === null) contact = "The gate is silent, so its state may have changed.";
  return [
    h("p.muted", contact, door.paired && ` ${heard}`),
    door.held_until && h("p", `Held open until ${clock(door.held_until)}.`),
    door.running && door.can_unlock === false && h("p.muted", "It cannot be unlocked from here."),
    door.pending && notice(PENDING[door.pending], "warn"),
    door.alarms.length > 0 && h("div.row", door.alarms.map((one) => tag(`Alarm: ${inWords(one)}`, "bad"))),
  ];
}

function outcomeNotice({ outcome, message }) {
  if (outcome === "obeyed") return notice(`The gate confirmed: ${message}`, "good");
  return outcome === "pending" ? notice(message, "warn") : notice(`Not confirmed. ${message}`, "bad");
}

function askForHold(name, send) {
  const time = h("input", { type: "time", name: "until", required: true, disabled: true });
  const until = field("Until, today", time);
  const onchange = ({ target }) => (until.hidden = time.disabled = target.value !== "");
  until.hidden = true;
  const length = field("For how long", select({ name: "minutes", onchange }, HOLDS));
  const hold = (values) => {
    const end = values.get("minutes") ? { minutes: +values.get("minutes") } : { until: time.value };
    return send("hold", { door: name, ...end });
  };
  const warning = h("p", "Anyone can walk in meanwhile. It locks again by itself.");
  return ask(`Hold ${name} open`, [warning, length, until], "Hold open", hold);
}

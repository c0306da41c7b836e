// The forms for one group, and for one door's schedule.
import { api, refusal } from "../../api.js";
import { h } from "../../dom.js";
import { action, choice, field, form, select } from "../../forms.js";
import { hold, release } from "../../unsaved.js";
import { card, empty, notice } from "../../widgets.js";
import { memberPicker } from "./members.js";
import { reviewAndSave } from "./review.js";
import { weekGrid } from "./week-grid.js";
import { groupInWords, sameName, scheduleInWords } from "./words.js";

const NEW_GROUP = { doors: [], hours: ["mon-fri 08:00-18:00"] };

export function groupEditor(rules, usage, name) {
  const group = name === null ? NEW_GROUP : entry(rules.groups, name);
  if (!group) return empty("There is no such group.", "Someone may have removed it.");
  const editing = entryEditing(rules, "groups", groupInWords);
  const week = weekGrid(group.hours ?? NEW_GROUP.hours);
  const members = memberPicker(name, usage.admits_everyone);
  const own = group.doors ?? [];
  const doors = [...own, ...usage.doors.filter((door) => !own.some((one) => sameName(one, door)))];
  const box = (door) => choice(door, { name: "door", value: door, checked: own.includes(door) });
  const other = field("Another door", { name: "other", maxlength: 64 }, "One that has no gate yet.");
  const doorList = h("div.stack.tight", h("div.choices", doors.map(box)), other);

  const review = (values) => {
    const chosen = name ?? values.get("name").trim();
    if (name === null && editing.has(chosen)) {
      throw refusal(`There is already a group ${chosen}.`);
    }
    const ticked = new Set([...values.getAll("door"), values.get("other").trim()].filter(Boolean));
    const changed = {
      doors: values.has("every_door") ? null : [...ticked],
      hours: values.has("any_time") ? undefined : week.hours(),
      on_holidays: values.has("on_holidays"),
    };
    const moves = isEveryone(chosen) ? undefined : { group: chosen, ...members.moves() };
    return editing.save(chosen, changed, `${chosen}: ${groupInWords(changed)}`, moves);
  };
  const remove = () => editing.save(name, undefined, `The group ${name} will be removed.`);
  const hint = "A group named everyone applies to all who are enrolled.";
  const showMembersOf = (group) => (members.hidden = isEveryone(group));
  showMembersOf(name ?? "");
  const about = card(
    name ?? "New group",
    name === null && field("Name", { name: "name", required: true, oninput: ({ target }) => showMembersOf(target.value) }, hint),
    h("fieldset", h("legend", "Doors"), unless("Every door", "every_door", !group.doors, doorList)),
    choice("Also on holidays", { name: "on_holidays", checked: Boolean(group.on_holidays) }),
  );
  const hours = card("Hours", unless("At any time", "any_time", !group.hours, week));
  const beside = name !== null && action("Remove the group", remove, "danger");
  const columns = h("div.columns.rule-editor", h("div.stack", about, members), hours);
  return held(form("Review", review, columns, { beside }), () => [week.hours(), members.isEdited()]);
}

export function scheduleEditor(rules, _usage, door) {
  if (!door) return empty("No door was chosen.");
  const schedule = entry(rules.doors, door) ?? { open_hours: [] };
  const editing = entryEditing(rules, "doors", scheduleInWords);
  const week = weekGrid(schedule.open_hours);
  const groups = new Set([...Object.keys(rules.groups), schedule.open_after].filter(Boolean));
  const options = [["", "Nobody: unlock on time"], ...[...groups].map((name) => [name, name])];
  const review = (values) => {
    const changed = {
      open_hours: week.hours(),
      open_after: values.get("open_after") || undefined,
      on_holidays: values.has("on_holidays"),
    };
    if (!changed.open_hours.length) return editing.save(door, undefined, `${door} will stay locked.`);
    return editing.save(door, changed, `Anyone can walk in at ${door}: ${scheduleInWords(changed)}.`);
  };
  const hint = "The door stays locked until it has let in a member of this group that day.";
  const about = card(
    door,
    notice("In these hours the door stands unlocked, and anyone can walk in.", "warn"),
    field("Wait for", select({ name: "open_after" }, options, schedule.open_after), hint),
    choice("Also on holidays", { name: "on_holidays", checked: Boolean(schedule.on_holidays) }),
  );
  const columns = h("div.columns.rule-editor", about, card("Unlocked hours", week));
  return held(form("Review", review, columns), week.hours);
}

/** Ask before leaving, once the form's fields or what `more()` returns have changed. */
function held(editor, more) {
  const state = () => JSON.stringify([...new FormData(editor), more()]);
  const first = state();
  hold(() => state() !== first && "Your changes are not saved.");
  return editor;
}

function isEveryone(group) {
  return sameName(group, "everyone");
}

function entry(table, name) {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

/** After a clash with another admin, it says what they chose, and the next try replaces that. */
function entryEditing(rules, part, inWords) {
  const save = async (name, value, summary, members) => {
    try {
      const changes = { [part]: { ...rules[part], [name]: value } };
      if (!(await reviewAndSave(rules, changes, summary, members))) return;
      release();
      location.hash = "#/access";
    } catch (error) {
      if (error.reason !== "changed_meanwhile") throw error;
      rules = await api("GET", "rules");
      const theirs = entry(rules[part], name);
      const news = theirs ? `changed it to: ${inWords(theirs)}` : "removed it";
      const message = `Someone else has just ${news}. Go on only if yours should replace that.`;
      throw refusal(message);
    }
  };
  return { save, has: (name) => Object.keys(rules[part]).some((one) => sameName(one, name)) };
}

/** A checkbox that, while it is ticked, hides the choices that it overrides. */
function unless(label, name, checked, details) {
  details.hidden = checked;
  const onchange = ({ target }) => (details.hidden = target.checked);
  return [choice(label, { name, checked, onchange }), details];
}

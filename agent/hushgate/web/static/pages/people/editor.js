// The form for a person's details, under People and Enrol. No other file declares their fields.
// It sends only what was changed, and merges what others change.
import { refusal } from "../../api.js";
import { fill, h, stylesheet } from "../../dom.js";
import { choice, field } from "../../forms.js";
import { notice } from "../../widgets.js";

await stylesheet("pages/people/editor.css");

export const BLANK = { groups: [], card_alone: true };
const CODE = { inputmode: "numeric", pattern: "[0-9]{6,32}", title: "6 to 32 digits" };
const ABOUT_GROUPS = "Their groups decide which doors they can open, and when.";
const DATES = [["starts", "start_time", "First day", "From"], ["expires", "end_time", "Last day", "Until"]];

export class Editor {
  // Each is {key, label, input, of(person)}. A group is one, so that two operators' ticks merge.
  #parts = [];
  #texts = [];
  #groups = h("div.person-groups");
  #code = h("input", { autocomplete: "off", ...CODE });
  #removeCode = choice("Remove their keypad code", {});
  #news = h("div", { role: "alert", hidden: true });

  /** `isEnrolling` leaves out the card's use and the keypad code, which a later step asks for. */
  constructor(person, groups, { isEnrolling = false } = {}) {
    this.person = person;
    const input = (key, label, attributes) => this.#add(key, label, h("input", { autocomplete: "off", ...attributes }));
    // One call of this adds a field of text: it is then shown, merged and sent.
    const text = (key, label, attributes, hint) => {
      this.#texts.push(key);
      return field(label, input(key, label, attributes), hint);
    };
    const dates = DATES.map(([day, time, dayLabel, timeLabel]) =>
      h(
        "div.person-pair",
        field(dayLabel, input(day, dayLabel, { type: "date", max: "9999-12-31" })),
        field(timeLabel, this.#add(time, timeLabel, h("input", { type: "time" }), (one) => one[time]?.slice(0, 5))),
      ),
    );
    const alone = choice("The card opens doors by itself", {}, "Otherwise it only says who they are.");
    if (!isEnrolling) this.#add("card_alone", "Card by itself", alone.control);
    this.#addGroups([...groups, ...person.groups]);
    const noGroups = !this.#groups.children.length && h("p.muted", "This site has no groups.");
    this.fields = [
      h(
        "div.fields",
        text("name", isEnrolling ? "Full name" : "Name", { required: true, maxlength: 200 }),
        text("employee_id", "Employee ID", {}, isEnrolling && "Optional. Namesakes each need one."),
      ),
      h("fieldset", h("legend", "Groups"), noGroups || (isEnrolling && h("p.muted.small", ABOUT_GROUPS)), this.#groups),
      dates,
      h("p.muted.small", "With no day there is no limit. With no time, the whole day counts."),
      text("card", "Card number"),
      !isEnrolling && [alone, field("New keypad code", this.#code, "6 to 32 digits. It cannot be shown again."), this.#removeCode],
      this.#news,
    ];
    // A desk reader types into whichever field has the focus, and its Enter would send half a form.
    for (const part of this.fields.flat().filter(Boolean)) {
      part.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
    }
    this.reset(person);
  }

  /** Say what leaving the page would lose, if anything. */
  unsaved() {
    const isEdited = this.#parts.some((part) => this.#isEdited(part));
    return (isEdited || this.#code.value || this.#removeCode.control.checked) && "The details that you typed are not saved.";
  }

  /** Show this record, and drop what was typed. */
  reset(person) {
    this.person = person;
    this.#addGroups(person.groups);
    this.#parts.forEach((part) => write(part, part.of(person)));
    this.#code.value = "";
    this.#removeCode.control.checked = false;
    this.#removeCode.hidden = !person.code;
    this.#news.hidden = true;
  }

  /** Take up a newer record, and keep what was typed. `isOwn` if this operator changed it. */
  merge(newer, { isOwn = false } = {}) {
    this.#addGroups(newer.groups);
    const changed = this.#parts.filter((part) => part.of(newer) !== part.of(this.person));
    const clashes = changed.filter((part) => this.#isEdited(part) && read(part) !== part.of(newer));
    changed.filter((part) => !clashes.includes(part)).forEach((part) => write(part, part.of(newer)));
    const line = (part) =>
      h("li", `${part.label} is now ${shown(part.of(newer))}.`, clashes.includes(part) && " Saving replaces that with yours.");
    const told = isOwn ? clashes : changed;
    fill(this.#news, notice(["Changed meanwhile:", h("ul", told.map(line))], "warn")).hidden = !told.length;
    this.#removeCode.hidden = !newer.code;
    this.person = newer;
  }

  /** Return the API's fields for what differs from the record. */
  changes() {
    const edited = new Set(this.#parts.filter((part) => this.#isEdited(part)).map(({ key }) => key));
    const partFor = (key) => this.#parts.find((part) => part.key === key);
    const value = (key) => read(partFor(key));
    const changes = {};
    for (const key of this.#texts) if (edited.has(key)) changes[key] = value(key) || null;
    if (changes.name === null) throw refusal("Give their name.");
    const isFirstCard = !this.person.id && changes.card && partFor("card_alone");
    if (edited.has("card_alone") || isFirstCard) changes.card_alone = value("card_alone");
    if (edited.has("groups")) {
      changes.groups = [...this.#groups.querySelectorAll(":checked")].map((input) => input.value);
    }
    for (const [day, time, dayLabel, timeLabel] of DATES) {
      if (value(time) && !value(day)) throw refusal(`“${timeLabel}” needs a ${dayLabel.toLowerCase()}.`);
      if (edited.has(day) || edited.has(time)) changes[day] = `${value(day)} ${value(time)}`.trim() || null;
    }
    const isRemoved = this.#removeCode.control.checked && !this.#removeCode.hidden;
    if (isRemoved && this.#code.value) throw refusal("Either give a new keypad code or remove it.");
    if (isRemoved || this.#code.value) changes.code = this.#code.value || null;
    return changes;
  }

  #add(key, label, input, of = (person) => person[key]) {
    this.#parts.push({ key, label, input, of: (person) => of(person) ?? "" });
    return input;
  }

  #addGroups(names) {
    for (const name of names) {
      if (this.#parts.some(({ key, input }) => key === "groups" && input.value === name)) continue;
      const box = choice(name, { value: name });
      this.#add("groups", `The group ${name}`, box.control, (person) => person.groups.includes(name));
      this.#groups.append(box);
    }
  }

  #isEdited(part) {
    return read(part) !== part.of(this.person);
  }
}

function read({ input }) {
  return input.type === "checkbox" ? input.checked : input.value.trim();
}

function write({ input }, value) {
  input[input.type === "checkbox" ? "checked" : "value"] = value;
}

function shown(value) {
  if (typeof value === "boolean") return value ? "ticked" : "not ticked";
  return value ? `“${value}”` : "empty";
}

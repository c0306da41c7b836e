// The form that filters events and attendance.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import { KINDS } from "../../event-words.js";
import { action, field, form, select } from "../../forms.js";
import { recentMonths } from "./totals.js";

const SUGGESTIONS = 8;

export function shifted(date, days) {
  return new Date(Date.parse(date) + days * 86_400_000).toISOString().slice(0, 10);
}

/** It offers what `filters` has. `apply` and `save` get what the form holds. */
export function filterForm(filters, { doors, today }, apply, save) {
  const person = personField(filters);
  const date = (name) => ({ name, type: "date", value: filters[name], max: "9999-12-31" });
  const list = (name, any, options) => select({ name }, [["", any], ...options], filters[name]);
  const fields = h(
    "div.fields.filters",
    person,
    field("Door", list("door", "Every door", doors.map((door) => [door, door]))),
    "kind" in filters && field("Kind", list("kind", "Every kind", Object.entries(KINDS))),
    "since" in filters && [field("From", date("since")), field("To", date("until"))],
    "month" in filters && field("Month", select({ name: "month" }, recentMonths(today, filters.month), filters.month)),
  );
  const chosen = () => ({ ...Object.fromEntries(new FormData(element)), ...person.chosen() });
  const beside = action("Download CSV", () => save(chosen()));
  const element = form("Show", () => apply(chosen()), fields, { beside });
  element.addEventListener("change", ({ target }) => target.matches("select") && element.requestSubmit());
  return element;
}

/** Gives the ID for a name that it suggested, since two people can share one. Other text is a search. */
function personField({ person: givenId, q }) {
  const ids = new Map(givenId ? [[givenId, givenId]] : []);
  const options = h("datalist", { id: "people-suggested" });
  const input = h("input", { list: options.id, value: givenId || q, placeholder: "Anyone", autocomplete: "off" });
  const labelled = ({ name, id, employee_id }) => {
    const label = employee_id ? `${name} (${employee_id})` : name;
    ids.set(label, id);
    return label;
  };
  input.addEventListener("input", async () => {
    const typed = input.value;
    if (!typed.trim() || ids.has(typed)) return;
    const query = { q: typed, limit: SUGGESTIONS };
    const found = await api("GET", "people", { query }).catch(() => []);
    if (input.value === typed) fill(options, found.map((one) => h("option", { value: labelled(one) })));
  });
  if (givenId) {
    const name = (found) => input.value === givenId && (input.value = labelled(found));
    api("GET", `people/${encodeURIComponent(givenId)}`).then(name, () => {}); // The erased have none.
  }
  const element = field("Person", input);
  element.append(options);
  const chosen = () => {
    const person = ids.get(input.value);
    return person ? { person } : { person: "", q: input.value.trim() };
  };
  return Object.assign(element, { chosen });
}

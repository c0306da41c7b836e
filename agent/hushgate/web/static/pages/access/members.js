// Chooses a group's members. Only the ticks that change are sent, so a colleague's edits stay.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import { headcount } from "../../format.js";
import { action, choice, field } from "../../forms.js";
import { card, loaded, notice } from "../../widgets.js";

const MOST_SHOWN = 200;
const FIRST_GROUP =
  "This is the site's first group. Once it is saved, someone who is in no group gets in nowhere, " +
  "so everyone starts ticked.";

/** The card's `moves()` returns the IDs to `add` and to `remove`. A new `group` is null. */
export function memberPicker(group, isFirstGroup) {
  let people = [];
  const draw = (candidates) => {
    people = candidates.map((one) => ({ ...one, isChosen: one.is_member || isFirstGroup, words: folded(labelOf(one)) }));
    // Members come first, so that a long list shows them.
    return people.length ? picker(people.sort((one, other) => other.is_member - one.is_member)) : h("p.muted", "Nobody is enrolled yet.");
  };
  const box = loaded(() => api("GET", "rules/members", { query: { group } }), draw);
  const moved = (isChosen) => people.filter((one) => one.isChosen === isChosen && one.is_member !== isChosen).map((one) => one.id);
  const moves = () => ({ add: moved(true), remove: moved(false) });
  const isEdited = () => people.some((one) => one.isChosen !== (one.is_member || isFirstGroup));
  return Object.assign(card("Members", isFirstGroup && notice(FIRST_GROUP, "warn"), box), { moves, isEdited });
}

function picker(people) {
  const list = h("div.members");
  const total = h("p", { role: "status" });
  const onkeydown = (event) => event.key === "Enter" && event.preventDefault();
  const search = h("input", { type: "search", autocomplete: "off", onkeydown, oninput: () => drawList() });
  const found = () => {
    const parts = folded(search.value).split(/\s+/);
    return people.filter((one) => parts.every((part) => one.words.includes(part)));
  };
  const drawTotal = () => fill(total, `Chosen: ${headcount(people.filter((one) => one.isChosen).length)}`);
  const row = (person) => {
    const onchange = ({ target }) => {
      person.isChosen = target.checked;
      drawTotal();
    };
    return choice(labelOf(person), { checked: person.isChosen, onchange });
  };
  const drawList = () => {
    const matches = found();
    const rest = matches.length > MOST_SHOWN && `And ${headcount(matches.length - MOST_SHOWN)} more. Search to see them.`;
    const remark = matches.length ? rest : "Nobody matches.";
    fill(list, matches.slice(0, MOST_SHOWN).map(row), remark && h("p.muted", remark));
    drawTotal();
  };
  const chooseFound = (isChosen) => () => {
    for (const person of found()) person.isChosen = isChosen;
    drawList();
  };
  drawList();
  const tools = h("div.row", action("Tick all found", chooseFound(true), "compact"), action("Untick all found", chooseFound(false), "compact"));
  return [field("Find a person", search), tools, list, total];
}

function labelOf({ name, employee_id }) {
  return employee_id ? `${name} (${employee_id})` : name;
}

function folded(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

// A person's badges: the list, cancelling one, and the page that adds another.
import { api, refusal } from "../../api.js";
import { badgeReader } from "../../badges/reader.js";
import { issuing, newBadge } from "../../badges/new-badge.js";
import { fill, h } from "../../dom.js";
import { moment } from "../../format.js";
import { form } from "../../forms.js";
import { card, empty, notice, pageHeader } from "../../widgets.js";
import { release } from "../../unsaved.js";
import { mayEdit } from "./common.js";
import { removal } from "./removing.js";

export function badgesCard(person, acted) {
  const item = ({ number, issued }) =>
    h(
      "li.row.spread",
      h("div", h("strong", `Badge ${number}`), h("p.muted.small", `Issued ${moment(issued)}`)),
      mayEdit() && removal(person, { badge: number }, acted),
    );
  const add = h("div.row", h("a.button", { href: `#/people/${person.id}/badge` }, "Add a badge"));
  return person.badges.length > 0 && card("Badges", h("ul.person-list", person.badges.map(item)), mayEdit() && add);
}

export function anotherBadge(person, signal) {
  const record = `#/people/${person.id}`;
  const heading = [h("p", h("a", { href: record }, `← ${person.name}`)), pageHeader("Add a badge")];
  if (!mayEdit()) return [heading, empty("You cannot add badges here.", "That needs the desk role, at the kiosk.")];
  if (!person.badges.length) return [heading, empty("They have no badge.", "Enrol them to give them their first.")];
  const reader = badgeReader(person, signal);
  let seen = person;
  const add = async () => {
    const body = await reader.read();
    const made = await issuing(person.name, () => api("POST", `people/${person.id}/badges`, { body, seen })).catch((error) => {
      // Once warned, they may go on: the present badge still has to vouch for the new one.
      if (["offline", "changed_meanwhile"].includes(error.reason)) seen = null;
      if (error.reason !== "offline") throw error;
      release();
      throw refusal("The console did not answer. Try again, and then cancel any badge on their record that nobody has.");
    });
    if (signal.aborted) return;
    const next = h("div.row", h("a.button.primary", { href: record }, "Open their record"));
    fill(box, card(
      `Badge ${made.number} for ${made.person}`,
      made.warnings.map(({ message }) => notice(message, "warn")),
      newBadge(made, `If it is lost, cancel badge ${made.number} and add another.`, next, signal),
    ));
  };
  const about = h("p.muted", "For their phone, or as a spare. It needs no new samples, and their present badge keeps working.");
  const box = h("div.person-badge", card(null, about, form("Make the badge", add, reader)));
  return [heading, box];
}

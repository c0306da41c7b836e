// A person's badges: the list, cancelling one, and the page that adds another.
import { api } from "../../api.js";
import { badgeReader } from "../../badges/reader.js";
import { newBadge, waitingBadge } from "../../badges/new-badge.js";
import { fill, h } from "../../dom.js";
import { moment } from "../../format.js";
import { form } from "../../forms.js";
import { card, empty, notice, pageHeader } from "../../widgets.js";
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

export async function anotherBadge(person, signal) {
  const record = `#/people/${person.id}`;
  const heading = [h("p", h("a", { href: record }, `← ${person.name}`)), pageHeader("Add a badge")];
  if (!mayEdit()) return [heading, empty("You cannot add badges here.", "That needs the desk role, at the kiosk.")];
  if (!person.badges.length) return [heading, empty("They have no badge.", "Enrol them to give them their first.")];
  const reader = badgeReader(person, signal);
  let seen = person;
  const add = async () => {
    const body = await reader.read();
    const make = () => api("POST", `people/${person.id}/badges`, { body, seen }).catch((error) => {
      // Once warned, they may go on: the present badge still has to vouch for the new one.
      if (error.reason === "changed_meanwhile") seen = null;
      throw error;
    });
    // An earlier try may have made one, although its answer was lost.
    const made = (await waitingBadge(person, signal)) ?? (await make());
    if (!signal.aborted) show(made);
  };
  const show = (made) => {
    const next = h("div.row", h("a.button.primary", { href: record }, "Open their record"));
    const ifLost = made.number > person.badges[0].number ? `cancel badge ${made.number} and add another` : "enrol them again";
    fill(box, card(
      `Badge ${made.number} for ${made.person}`,
      made.warnings.map(({ message }) => notice(message, "warn")),
      newBadge(made, `If it is lost, ${ifLost}.`, next, signal),
    ));
  };
  const about = h("p.muted", "For their phone, or as a spare. It needs no new samples, and their present badge keeps working.");
  const box = h("div.person-badge", card(null, about, form("Make the badge", add, reader)));
  const waiting = await waitingBadge(person, signal);
  if (waiting) show(waiting);
  return [heading, box];
}

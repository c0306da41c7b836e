// Cancels one badge, or removes one face, finger or PIN, and says whether the gates have heard.
import { api } from "../../api.js";
import { h } from "../../dom.js";
import { action, ask } from "../../forms.js";
import { session } from "../../session.js";
import { loaded, notice, toast } from "../../widgets.js";

const GATES = "A paired gate goes on accepting it until it is updated. This page will say which have heard.";

/** The API's name for a face or finger. */
export const nameOf = ({ modality, finger }) => finger ?? modality;

const spoken = (name) => (name === "pin" ? "PIN" : name.replaceAll("-", " "));
const kinds = (credentials) => [...new Set(credentials.map(nameOf))].map(spoken).join(" and ");

function cancelling({ badges, credentials }, number) {
  if (badges.length > 1) return ["It stops working, for good. Their other badges keep working."];
  const covered = kinds(credentials.filter((one) => one.mode === "badge"));
  return [
    `Badge ${number} is their last. Cancelling it also erases what is stored of their ${covered}, for good.`,
    "To get in that way again, they must enrol again.",
  ];
}

function erasing({ badges, credentials }, what) {
  const goes = (one) => (what === "pin" ? one.mode === what : nameOf(one) === what);
  const endsBadges = badges.length > 0 && credentials.every((one) => goes(one) || one.mode !== "badge");
  return [
    `This erases what is stored of their ${kinds(credentials.filter(goes))}${what === "pin" ? " with that PIN" : ""}, for good.`,
    endsBadges && "Their badges would then open nothing, so they are cancelled too.",
  ];
}

/** A button for `{badge: number}` or `{what: name}`. `acted` gets the new record. */
export function removal(person, { badge, what }, acted) {
  const [verb, subject] = badge ? ["Cancel", `badge ${badge}`] : ["Remove", spoken(what)];
  const path = `people/${person.id}/${badge ? `badges/${badge}` : `credentials/${what}`}`;
  const remove = async () => {
    acted((await api("DELETE", path, { seen: person })).person);
    toast(badge ? "Cancelled." : "Removed.");
  };
  const askFirst = async () => {
    const words = [...(badge ? cancelling(person, badge) : erasing(person, what)), GATES].filter(Boolean);
    const options = { danger: true, dismiss: "Keep it" };
    await ask(`${verb} ${person.name}'s ${subject}?`, words.map((one) => h("p", one)), `${verb} ${subject}`, remove, options);
  };
  return Object.assign(action(verb, askFirst, "danger.compact"), { ariaLabel: `${verb}: ${subject}` });
}

/** It says nothing until some gate has not heard, or something was removed on this page. */
export function gateNews(id, signal) {
  let isAwaited = false;
  const draw = (gates) => {
    const behind = gates.filter((one) => one.unconfirmed);
    if (!behind.length) return isAwaited && gates.length > 0 && notice("Every gate has heard of what was cancelled or removed.", "good");
    isAwaited = true;
    const what = behind.some((one) => one.unconfirmed_badges) ? "A cancelled badge" : "What was removed";
    const words = `${what} may still work at ${behind.map((one) => one.door).join(", ")}: not confirmed there yet.`;
    return notice(h("div.row.spread", words, action("Check again", box.reload, "compact")), "warn");
  };
  const box = loaded(async () => (session.is_kiosk ? api("GET", "gates", { query: { person_id: id }, signal }) : []), draw);
  box.classList.add("person-news");
  box.role = "status";
  box.replaceChildren();
  const removed = () => {
    isAwaited = true;
    box.reload();
  };
  return Object.assign(box, { removed });
}

// What a person's page says beside the form: whether they get in, with what, and what happened.
import { api } from "../../api.js";
import { h } from "../../dom.js";
import { eventInWords } from "../../event-words.js";
import { day, moment } from "../../format.js";
import { action, field } from "../../forms.js";
import { can } from "../../session.js";
import { card, loaded, toast } from "../../widgets.js";
import { credentialInWords, mayEdit } from "./common.js";
import { doorAnswers } from "./door-answers.js";
import { nameOf, removal } from "./removing.js";

const RECENT_EVENTS = 8;
const CARD_USES = {
  opens: "Opens doors by itself",
  claims: "Only says who they are",
  nothing: "Opens nothing: it is not allowed by itself",
};

export function accessCard(path, signal) {
  const at = h("input", { type: "datetime-local", max: "9999-12-31T23:59", onchange: () => answers.reload() });
  const answers = loaded(
    () => api("GET", `${path}/why`, { query: { at: at.value }, signal }),
    doorAnswers,
  );
  const box = card("Can they get in?", answers, field("Try another time", at));
  return Object.assign(box, { reload: answers.reload });
}

export function credentialsCard(person, acted, removed) {
  const item = (title, detail, what) =>
    h(
      "li.row.spread",
      h("div", h("strong", title), h("p.muted.small", detail)),
      what && mayEdit() && removal(person, { what }, removed),
    );
  const samples = new Map(person.credentials.map((one) => [credentialInWords(one), one]));
  const hasPin = person.credentials.some(({ mode }) => mode === "pin");
  const typesNumber = person.code || person.credentials.some(({ mode }) => ["pin", "name"].includes(mode));
  const items = [
    ...[...samples].map(([title, one]) => item(title, `Enrolled ${day(one.enrolled)}`, nameOf(one))),
    hasPin && item("PIN", "They type it before their sample", "pin"),
    person.card && item("Card", CARD_USES[person.card_use]),
    person.code && item("Keypad code", "Opens doors by itself"),
    typesNumber && item("Keypad number", `They start by typing ${person.number}*`),
  ].filter(Boolean);
  const clear = async () => {
    acted(await api("DELETE", `people/${person.id}/lockout`, { seen: person }));
    toast("Their wrong tries are forgotten.");
  };
  const hasSecret = person.code || hasPin;
  const enrol = { href: `#/enrol?person=${person.id}` };
  const buttons = [
    mayEdit() && !person.offboarded && h("a.button", enrol, samples.size ? "Add or enrol again" : "Enrol a face or finger"),
    can("desk") && hasSecret && action("Clear lock-out", clear),
  ].filter(Boolean);
  return card(
    "Ways in",
    items.length ? h("ul.person-list", items) : h("p.muted", "They have no face, finger, card or code."),
    buttons.length > 0 && h("div.row", buttons),
  );
}

export function eventsCard(id, signal) {
  const item = (row) =>
    h(
      "li",
      h("p", eventInWords(row)),
      h("p.muted.small", [moment(row.time), row.door, row.operator && `by ${row.operator}`].filter(Boolean).join(" · ")),
    );
  const events = loaded(
    () => api("GET", "events", { query: { person: id, limit: RECENT_EVENTS }, signal }),
    (rows) => (rows.length ? h("ol.person-list", rows.map(item)) : h("p.muted", "Nothing yet.")),
  );
  const all = h("p", h("a", { href: `#/events?person=${id}` }, "See all their events"));
  return Object.assign(card("Recent events", events, all), { reload: events.reload });
}

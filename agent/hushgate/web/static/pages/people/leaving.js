// Suspending, offboarding, exporting and erasing.
import { api, download } from "../../api.js";
import { h } from "../../dom.js";
import { day } from "../../format.js";
import { action, ask } from "../../forms.js";
import { can } from "../../session.js";
import { release } from "../../unsaved.js";
import { card, toast } from "../../widgets.js";
import { mayEdit } from "./common.js";

const GATES = "Other gates follow as soon as they are updated.";

/** `acted` gets the new record. */
export function leavingActions(person, acted) {
  const post = (verb, done) => async () => {
    acted(await api("POST", `people/${person.id}/${verb}`, { seen: person }));
    toast(done);
  };
  if (person.offboarded) {
    return action("Bring back", post("resume", "They are back. Give them groups and a way in."));
  }
  const leaving = [
    h("p", "Their face, fingers, badges, card, code and groups are erased, and cannot be brought back."),
    h("p", `Their name stays on past events. ${GATES}`),
  ];
  const offboard = post("offboard", "Offboarded.");
  return [
    person.suspended
      ? action("Resume", post("resume", "Resumed."), "primary")
      : action("Suspend", post("suspend", `Suspended. ${GATES}`)),
    action("Offboard", () => ask(`Offboard ${person.name}?`, leaving, "Offboard", offboard, { danger: true })),
  ];
}

/** `current` returns the record, which may have been renamed since. */
export function dataCard(current) {
  const { id, consent } = current();
  const erase = (seen) => async () => {
    await api("DELETE", `people/${id}`, { seen });
    toast("Erased.");
    release();
    location.replace("#/people");
  };
  const erasing = [
    h("p", "Their name and every way in are erased. Past events stay, with no name. This cannot be undone."),
    h("p", `${GATES} Backups made before now still hold them.`),
  ];
  const askToErase = () => ask(`Erase ${current().name}?`, erasing, "Erase", erase(current()), { danger: true });
  const buttons = can("desk") && [
    action("Export to read", () => download("GET", `people/${id}/export.html`)),
    action("Export as JSON", () => download("GET", `people/${id}/export`)),
    can("admin") && mayEdit() && action("Erase", askToErase, "danger"),
  ];
  const since = consent.explicit ? "Their consent was recorded on" : "Their record dates from";
  return card("Their data", h("p.muted", `${since} ${day(consent.time)}.`), buttons && h("div.row", buttons));
}

// Holidays and the time zone.
import { h } from "../../dom.js";
import { day } from "../../format.js";
import { action, field, form, select } from "../../forms.js";
import { session } from "../../session.js";
import { card } from "../../widgets.js";
import { reviewAndSave } from "./review.js";

export function holidaysCard(rules, mayEdit, reload) {
  const save = async (holidays, summary) => {
    if (await reviewAndSave(rules, { holidays }, summary)) await reload();
  };
  const add = (values) => {
    const date = values.get("date");
    const summary = `On ${day(date)}, only groups that are allowed on holidays will get in.`;
    return save([...rules.holidays, date], summary);
  };
  const row = (date) => {
    const rest = rules.holidays.filter((one) => one !== date);
    const remove = action("Remove", () => save(rest, `${day(date)} will be an ordinary day.`), "compact");
    remove.ariaLabel = `Remove ${day(date)}`;
    return h("li.row.spread", day(date), mayEdit && remove);
  };
  const date = { name: "date", type: "date", required: true, max: "9999-12-31" };
  return card(
    "Holidays",
    h("p.muted", "On these days, only groups that are allowed on holidays get in."),
    rules.holidays.length ? h("ul.stack.tight.holidays", rules.holidays.map(row)) : h("p", "None yet."),
    mayEdit && form("Add the holiday", add, field("Date", date), { kind: "" }),
  );
}

export function zoneCard(rules, mayEdit, reload) {
  const change = async (values) => {
    const timezone = values.get("zone");
    const summary = `Every door's hours will follow the clock in ${timezone}.`;
    if (!(await reviewAndSave(rules, { timezone }, summary))) return;
    session.timezone = timezone;
    await reload();
  };
  const chosen = rules.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = [...new Set([chosen, "UTC", ...Intl.supportedValuesOf("timeZone")])].sort();
  const list = select({ name: "zone" }, zones.map((one) => [one, one.replaceAll("_", " ")]), chosen);
  const unset = "None is set, so every door follows the kiosk's own zone.";
  return card(
    "Time zone",
    h("p.muted", rules.timezone ? `Hours and events follow the clock in ${rules.timezone}.` : unset),
    mayEdit && form("Set the time zone", change, field("Zone", list), { kind: "" }),
  );
}

// Groups, door schedules, holidays and the time zone.
import { api } from "../api.js";
import { h, stylesheet } from "../dom.js";
import { headcount, inWords } from "../format.js";
import { can, session } from "../session.js";
import { card, empty, loaded, notice, pageHeader, table } from "../widgets.js";
import { holidaysCard, zoneCard } from "./access/calendar.js";
import { groupEditor, scheduleEditor } from "./access/editors.js";
import { doorsInWords, hoursInWords, sameName, scheduleInWords } from "./access/words.js";

await stylesheet("pages/access/access.css");

const EDITORS = new Map([["group", groupEditor], ["schedule", scheduleEditor]]);

export default function accessPage({ path, query, signal }) {
  const mayEdit = can("admin") && session.is_kiosk;
  const read = () => Promise.all(["rules", "rules/usage"].map((one) => api("GET", one, { signal })));
  const editor = mayEdit && EDITORS.get(path[0]);
  if (editor) {
    const back = h("a.button", { href: "#/access" }, "Back to Access");
    const draw = ([rules, usage]) => editor(rules, usage, query.get("name"));
    return [pageHeader(inWords(path[0]), back), loaded(read, draw)];
  }
  const box = loaded(read, ([rules, usage]) => [
    usage.warnings.map((text) => notice(text, "warn")),
    groupsCard(rules, usage, mayEdit),
    schedulesCard(rules, usage, mayEdit),
    h("div.columns", [holidaysCard, zoneCard].map((one) => one(rules, mayEdit, box.reload))),
  ]);
  const add = mayEdit && h("a.button.primary", { href: "#/access/group" }, "Add a group");
  const who = session.is_kiosk ? "Only an admin can change these." : "Change these at the kiosk.";
  return [pageHeader("Access", add), !mayEdit && h("p.muted", who), box];
}

function editColumn(kind) {
  const cell = (name) => {
    const href = `#/access/${kind}?${new URLSearchParams({ name })}`;
    const label = `Edit the ${kind} ${name}`;
    return h("div.edit-link", h("a.button.compact", { href, "aria-label": label }, "Edit"));
  };
  return { title: h("span.visually-hidden", "Edit"), cell };
}

function groupsCard({ groups }, { members }, mayEdit) {
  const names = Object.keys(groups);
  const people = (name) => h("div.muted.small", headcount(members[name] ?? 0));
  const allowance = ({ doors, hours, on_holidays }) => [
    doorsInWords(doors),
    h("div.muted.small", hoursInWords(hours), on_holidays && ", holidays too"),
  ];
  const columns = [
    { title: "Group", cell: (name) => [h("strong", name), people(name)] },
    { title: "Doors and hours", cell: (name) => allowance(groups[name]) },
    mayEdit && editColumn("group"),
  ];
  const explanation =
    "A group gives its members certain doors at certain hours. " +
    "A site that has never had one lets everyone who is enrolled in at any time.";
  if (!names.length) return card("Groups", empty("There are no groups.", explanation));
  return card("Groups", table("Groups", columns.filter(Boolean), names));
}

function schedulesCard({ doors: schedules }, { doors }, mayEdit) {
  const named = Object.keys(schedules);
  const others = doors.filter((door) => !named.some((name) => sameName(name, door)));
  const words = (door) => scheduleInWords(named.includes(door) ? schedules[door] : null);
  const columns = [
    { title: "Door", cell: (door) => h("strong", door) },
    { title: "Stands unlocked", cell: words },
    mayEdit && editColumn("schedule"),
  ];
  const rows = [...named, ...others].sort();
  return card("Door schedules", table("Door schedules", columns.filter(Boolean), rows));
}

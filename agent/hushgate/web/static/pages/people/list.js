// Everyone, searched as the operator types.
import { request } from "../../api.js";
import { fill, h } from "../../dom.js";
import { headcount } from "../../format.js";
import { field, select } from "../../forms.js";
import { session } from "../../session.js";
import { card, empty, loaded, pageHeader, table } from "../../widgets.js";
import { groupNames, mayEdit, STATUSES, statusTag, waysIn } from "./common.js";

const PAGE = 50;
const TYPING_MILLISECONDS = 80;
const COLUMNS = [
  { title: "Name", cell: (one) => h("a", { href: `#/people/${one.id}` }, one.name) },
  { title: "Employee ID", cell: (one) => one.employee_id },
  { title: "Groups", cell: (one) => one.groups.join(", "), wideOnly: true },
  { title: "Gets in by", cell: (one) => waysIn(one).join(", ") || h("span.muted", "Nothing"), wideOnly: true },
  { title: "Status", cell: statusTag },
];

// Each operator's search is kept here, since a name in the address would stay in the history.
const searches = new WeakMap();

export async function peopleList(signal) {
  if (!searches.has(session.operator)) {
    searches.set(session.operator, { q: "", group: "", status: "", offset: 0 });
  }
  const asked = searches.get(session.operator);
  const groups = await groupNames(signal).catch(() => []);
  if (!groups.includes(asked.group)) asked.group = "";
  const count = h("p.muted", { role: "status" });
  const turn = async (step) => {
    asked.offset += step * PAGE;
    await results.reload();
    results.querySelector("td a")?.focus();
  };
  const results = loaded(
    () => search(asked, signal),
    ({ rows, total }) => {
      const range = total > PAGE ? `${asked.offset + 1} to ${asked.offset + rows.length} of ` : "";
      fill(count, range + headcount(total));
      return rows.length ? [table("People", COLUMNS, rows), pager(asked, total, turn)] : nobody(asked);
    },
  );
  let typing;
  const oninput = ({ target }) => {
    Object.assign(asked, { [target.name]: target.value, offset: 0 });
    clearTimeout(typing);
    typing = setTimeout(results.reload, TYPING_MILLISECONDS);
  };
  const statuses = Object.entries(STATUSES).map(([value, [label]]) => [value, label]);
  const placeholder = mayEdit() ? "Name, employee ID or card" : "Name or employee ID";
  const filters = h(
    "div.people-filters",
    { role: "search", oninput },
    field("Search", { type: "search", name: "q", value: asked.q, maxlength: 256, placeholder }),
    field("Group", select({ name: "group" }, [["", "Any"], ...groups.map((one) => [one, one])], asked.group)),
    field("Status", select({ name: "status" }, [["", "Any"], ...statuses], asked.status)),
  );
  const adding = mayEdit() && [
    h("a.button", { href: "#/people/new" }, "Add with a card or code"),
    h("a.button.primary", { href: "#/enrol" }, "Enrol someone"),
  ];
  return [pageHeader("People", adding), card(null, filters, count, h("div.people-list", results))];
}

async function search(asked, signal) {
  const response = await request("GET", "people", { query: { ...asked, limit: PAGE }, signal });
  const [rows, total] = [await response.json(), +response.headers.get("X-Total-Count")];
  if (rows.length || !asked.offset) return { rows, total };
  return search(Object.assign(asked, { offset: 0 }), signal); // That page has emptied since.
}

function pager({ offset }, total, turn) {
  const button = (label, step, disabled) =>
    h("button", { type: "button", disabled, onclick: ({ detail }) => detail < 2 && turn(step) }, label);
  const buttons = [button("Previous", -1, !offset), button("Next", 1, offset + PAGE >= total)];
  return total > PAGE && h("div.row", buttons);
}

function nobody({ q, group, status }) {
  if (q || group || status) return empty("Nobody matches", "Try fewer letters, or another filter.");
  const roster = mayEdit() && h("a.button", { href: "#/import" }, "Import a roster");
  return empty("Nobody is here yet", "People appear here once they are enrolled or imported.", roster);
}

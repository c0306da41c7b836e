// On how many days of a month each person came in.
import { h } from "../../dom.js";
import { card, empty, table } from "../../widgets.js";
import { paged, personLink } from "./list.js";

const MONTHS_OFFERED = 24;
const MONTH = { month: "short", year: "numeric", timeZone: "UTC" };

/** Return [value, label] for this month, those before it, and any other that a link has `chosen`. */
export function recentMonths(today, chosen) {
  const [year, month] = today.split("-");
  const months = Array.from({ length: MONTHS_OFFERED }, (_, back) => {
    const first = new Date(Date.UTC(year, month - 1 - back));
    return [first.toISOString().slice(0, 7), first.toLocaleDateString("en-GB", MONTH)];
  });
  return months.some(([value]) => value === chosen) ? months : [...months, [chosen, chosen]];
}

export function totals(place, signal) {
  const columns = [
    { title: "Person", cell: personLink },
    { title: "Employee ID", cell: (row) => row.employee_id, wideOnly: true },
    { title: "Days in", cell: (row) => row.days },
    { title: "Times in", cell: (row) => row.admissions },
  ];
  const draw = (rows) =>
    rows.length
      ? [h("p.muted", "A night shift counts once, on the day that it began."), table("Totals", columns, rows)]
      : empty("Nobody came in.", "Try another month, or fewer filters.");
  return card(null, paged("attendance/totals", place, signal, ["Previous", "Next"], draw));
}

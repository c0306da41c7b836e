// How many people came in on each day, and each one's first and last admission.
import { api } from "../../api.js";
import { h } from "../../dom.js";
import { clock, day, headcount } from "../../format.js";
import { card, empty, loaded, table } from "../../widgets.js";
import { shifted } from "./filters.js";
import { paged, personLink } from "./list.js";

const MAX_BARS = 92;
const LABELLED_BARS = 10;

export function attendance(place, signal) {
  const { filters } = place;
  const at = (time, door, date) => [
    h("time", clock(time), !time.startsWith(date) && " next day"),
    door && h("span.muted.small.under", door),
  ];
  const columns = [
    { title: "Day", cell: (row) => day(row.date) },
    { title: "Person", cell: personLink },
    { title: "First in", cell: (row) => at(row.first, row.first_door, row.date) },
    { title: "Last in", cell: (row) => at(row.last, row.last_door, row.date) },
    { title: "Times in", cell: (row) => row.admissions, wideOnly: true },
  ];
  const list = (rows) => table("Attendance", columns, rows);
  const draw = (days) => {
    if (!days.length) return card(null, empty("Nobody came in.", "Try other dates, or fewer filters."));
    return [
      card("People each day", chart(everyDay(days, filters))),
      card(
        "Who came in",
        h("p.muted", "A door sees nobody leave, so the last time in is not a departure. A night shift is under its first day."),
        paged("attendance", place, signal, ["Previous", "Next"], list),
      ),
    ];
  };
  return loaded(() => api("GET", "attendance/days", { query: filters, signal }), draw);
}

/** Put in the days on which nobody came. A long period is cut to the days up to its last arrival. */
function everyDay(days, { since, until }) {
  const counts = new Map(days.map(({ date, people }) => [date, people]));
  const asDate = (text) => /^\d{4}-\d\d-\d\d$/.test(text) && text;
  const [first, last] = [asDate(since) || days[0].date, asDate(until) || days.at(-1).date];
  const isLong = shifted(last, -MAX_BARS) >= first;
  const shown = [];
  let date = isLong ? days.at(-1).date : last;
  for (; date >= first && shown.length < MAX_BARS; date = shifted(date, -1)) {
    shown.unshift({ date, people: counts.get(date) ?? 0 });
  }
  return shown;
}

function chart(days) {
  const peak = days.reduce((best, one) => (one.people > best.people ? one : best));
  const isLabelled = days.length <= LABELLED_BARS;
  const bar = ({ date, people }) => {
    const words = `${day(date)}: ${headcount(people)}`;
    const shape = h("span.bar", isLabelled && h("span.number", people));
    shape.style.height = `${(100 * people) / (peak.people || 1)}%`;
    const label = isLabelled && h("span.small.muted", day(date).split(" ", 2).join(" "));
    const drawn = h("div", { "aria-hidden": "true" }, h("span.track", shape), label);
    return h("li", { title: words }, h("span.visually-hidden", words), drawn);
  };
  const period = `${day(days[0].date)} to ${day(days.at(-1).date)}`;
  const caption = `${period}. The most was ${peak.people}, on ${day(peak.date)}.`;
  const bars = h("ol.bars", { "aria-label": "People each day" }, days.map(bar));
  return h("figure.stack.tight", bars, h("figcaption.muted.small", caption));
}

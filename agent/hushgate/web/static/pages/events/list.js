// The log, a page at a time.
import { request } from "../../api.js";
import { h } from "../../dom.js";
import { eventInWords, eventTone } from "../../event-words.js";
import { day } from "../../format.js";
import { action } from "../../forms.js";
import { card, empty, loaded, table } from "../../widgets.js";

const PAGE = 50;

export function eventList(place, signal) {
  const columns = [
    { title: "When", cell: when },
    { title: "What", cell: what },
    { title: "Who", cell: personLink },
    { title: "Door", cell: (row) => row.door, wideOnly: true },
  ];
  const none = () => empty("No events match.", "Try other dates, or fewer filters.");
  const draw = (rows) => (rows.length ? table("Events", columns, rows) : none());
  return card(null, paged("events", place, signal, ["Newer", "Older"], draw));
}

export function personLink({ person, person_id }) {
  if (person) return h("a", { href: `#/people/${person_id}` }, person);
  return person_id && h("span.muted", "Someone erased");
}

/** Show a list that the API pages by its Link header, with buttons to go back and on. */
export function paged(path, place, signal, [backLabel, onLabel], draw) {
  const { filters, pages: visited } = place;
  if (!visited.length) visited.push({ ...filters, limit: PAGE });
  const read = async () => {
    const response = await request("GET", path, { query: visited.at(-1), signal });
    const next = /<([^>]+)>; rel="next"/.exec(response.headers.get("Link"))?.[1];
    return [await response.json(), next && Object.fromEntries(new URL(next).searchParams)];
  };
  const box = loaded(read, ([rows, next]) => {
    const depth = visited.length;
    const go = (pages) => async () => {
      visited.splice(0, Infinity, ...pages);
      await box.reload();
      box.querySelector(".table-box")?.focus({ preventScroll: true });
      box.scrollIntoView();
    };
    const back = depth > 1 && action(backLabel, go(visited.slice(0, -1)));
    const on = next && action(onLabel, go([...visited, next]));
    return [draw(rows), (back || on) && h("div.row", back, on, h("span.muted", `Page ${depth}`))];
  });
  return box;
}

function when({ time }) {
  return h("time", { datetime: time }, time.slice(11, 19), h("span.muted.small.under", day(time)));
}

function what(row) {
  return h(
    `div.event.${eventTone(row)}`,
    eventInWords(row),
    row.operator && h("span.muted.small.under", `by ${row.operator}`),
    row.door && h("span.muted.small.under.narrow-only", `at ${row.door}`),
  );
}

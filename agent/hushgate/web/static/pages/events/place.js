// Keeps the filters and the page that an entry of the browser's history showed, for Back.
import { session } from "../../session.js";

// What is typed may be a name or a card number, so it stays here and out of the browser's history.
const places = new Map();

/** Return this entry's {filters, pages}. `choose(filters)` sets new ones, from the first page. */
export function currentPlace(query, usual) {
  const entry = history.state?.events ?? `${Date.now()} ${places.size}`;
  const key = `${entry} ${session.operator.name}`;
  const [path] = location.hash.split("?");
  const names = Object.keys(usual);
  const place = places.get(key) ?? {
    filters: Object.fromEntries(names.map((name) => [name, query.get(name) ?? usual[name]])),
    pages: [],
  };
  const keep = (address) => history.replaceState({ ...history.state, events: entry }, "", address);
  place.choose = (filters) => {
    Object.assign(place, { filters, pages: [] });
    const unusual = names.filter((name) => filters[name] !== usual[name]);
    const search = `${new URLSearchParams(unusual.map((name) => [name, filters[name]]))}`;
    keep(search ? `${path}?${search}` : path);
  };
  places.set(key, place);
  keep(location.hash);
  return place;
}

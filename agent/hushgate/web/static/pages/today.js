// Each door's state and commands, and today's arrivals as they happen.
import { api } from "../api.js";
import { fill, h, stylesheet } from "../dom.js";
import { card, messageOf, notice, pageHeader, spinner } from "../widgets.js";
import { arrivals } from "./today/arrivals.js";
import { doorList } from "./today/doors.js";
import { healthBanner } from "./today/health.js";
import { keepFresh } from "./today/live.js";

await stylesheet("pages/today.css");

const RECENT = { on: "today", kind: "granted,denied,alarm", limit: 30 };

export default function today({ signal }) {
  const [doors, events] = [doorList(() => refresh()), arrivals()];
  const parts = [followed("doors", {}, doors, signal), followed("events", RECENT, events, signal)];
  const banner = healthBanner(signal);
  const refresh = keepFresh(() => Promise.all([banner, ...parts].map((part) => part.update())), signal);
  const more = h("p", h("a", { href: "#/events" }, "See all events"));
  return [pageHeader("Today", doors.actions), banner, parts[0], card("At the doors today", parts[1], more)];
}

// After a failure the last answer stays, marked as old, so that the commands are still at hand.
function followed(path, query, view, signal) {
  const problem = h("div", spinner());
  const box = h("div.stack", problem, view);
  let last;
  box.update = async () => {
    try {
      const data = await api("GET", path, { query, signal });
      if (JSON.stringify(data) !== last) view.show(data);
      last = JSON.stringify(data);
      problem.hidden = true;
    } catch (error) {
      if (signal.aborted) return;
      const cause = error.reason === "offline" ? "" : ` ${messageOf(error)}`;
      const words = (last ? "This may be out of date." : "This could not be loaded.") + cause;
      fill(problem, notice(words, "warn")).hidden = false;
    }
  };
  return box;
}

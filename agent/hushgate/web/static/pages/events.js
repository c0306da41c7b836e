// The log, and attendance.
import { api, download, followJob } from "../api.js";
import { h, stylesheet } from "../dom.js";
import { counted } from "../format.js";
import { action, show } from "../forms.js";
import { card, loaded, notice, pageHeader } from "../widgets.js";
import { attendance } from "./events/attendance.js";
import { filterForm, shifted } from "./events/filters.js";
import { eventList } from "./events/list.js";
import { currentPlace } from "./events/place.js";
import { totals } from "./events/totals.js";

await stylesheet("pages/events/events.css");

// By the path after #/events. `usual(today)` gives a view's own filters, as they are at first.
const VIEWS = {
  "": { label: "Log", draw: eventList, file: "events.csv", usual: () => ({ kind: "", since: "", until: "" }) },
  attendance: {
    label: "Attendance",
    draw: attendance,
    file: "attendance.csv",
    usual: (today) => ({ since: shifted(today, -6), until: today }),
  },
  totals: {
    label: "Month totals",
    draw: totals,
    file: "attendance/totals.csv",
    usual: (today) => ({ month: today.slice(0, 7) }),
  },
};

export default function eventsPage({ path, query, signal }) {
  const view = VIEWS[Object.hasOwn(VIEWS, path[0]) ? path[0] : ""];
  const tabs = Object.entries(VIEWS).map(([name, one]) =>
    h("a", { href: `#/events${name && "/"}${name}`, "aria-current": one === view && "page" }, one.label),
  );
  const draw = (choices) => {
    const place = currentPlace(query, { person: "", door: "", ...view.usual(choices.today) });
    const results = h("div", view.draw(place, signal));
    const apply = (chosen) => {
      place.choose(chosen);
      results.replaceChildren(view.draw(place, signal));
    };
    const save = (chosen) => download("GET", view.file, { query: chosen, signal });
    return [card(null, filterForm(place.filters, choices, apply, save)), results];
  };
  return [
    pageHeader("Events", action("Check the log", () => checkLog(signal))),
    h("nav.views", { "aria-label": "Views" }, tabs),
    loaded(() => api("GET", "events/choices", { signal }), draw),
  ];
}

function checkLog(signal) {
  const check = async () => followJob(await api("POST", "events/check"), { signal });
  show("Check of the log", loaded(check, verdict));
}

function verdict({ intact, faults, device, logged, lost }) {
  if (!intact) {
    const advice = "Tell your installer. They should keep a copy, and find out who could change it.";
    const list = h("ul", faults.map((fault) => h("li", fault)));
    return [notice("The log has been altered or damaged.", "bad"), h("p", advice), list];
  }
  if (!device) return notice("There is no log: nothing has happened yet, or it was removed.", "warn");
  return [
    notice("No entry has been altered or removed.", "good"),
    lost > 0 && notice(`A gate could not write ${counted(lost, "event")}.`, "warn"),
    h("p", "Log ", h("code", device), ` has recorded ${counted(logged, "event")} of its own.`),
    h("p.muted", "Note both elsewhere. A new ID shows a deleted log, and a lower count an older copy."),
  ];
}

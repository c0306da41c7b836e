// A week of whole hours to paint. Hours that it cannot show exactly are listed, and kept as they are.
import { refusal } from "../../api.js";
import { fill, h } from "../../dom.js";
import { action, ask, choice, field } from "../../forms.js";
import { cellsOf, DAYS, daysAsText, hoursOf, oClock, range } from "./hours.js";
import { hoursInWords } from "./words.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HELP =
  "Tap an hour, or drag across several. To scroll by touch, drag the times at the left. " +
  "On a keyboard, move with the arrows, " +
  "switch with Space, and extend with Shift and an arrow.";

/** The element's `hours()` returns the given list itself until something is changed. */
export function weekGrid(given) {
  let hours = given;
  const exact = () => hours.filter((text) => cellsOf(text).isExact);
  const others = () => hours.filter((text) => !cellsOf(text).isExact);
  const covered = (texts) => new Set(texts.flatMap((text) => cellsOf(text).cells));
  const cells = range(0, 7 * 24).map(cellElement);
  const summary = h("p", { role: "status" });
  const listed = h("div.stack.tight");

  const painted = (from, to, isOn) => {
    const chosen = covered(exact());
    for (const cell of rectangle(from, to)) chosen[isOn ? "add" : "delete"](cell);
    return chosen;
  };
  const drawCells = (chosen = covered(exact())) => {
    const partly = covered(others());
    cells.forEach((cell, at) => {
      cell.ariaSelected = String(chosen.has(at));
      cell.classList.toggle("partly", partly.has(at));
    });
  };
  const set = (changed) => {
    hours = changed;
    drawCells();
    fill(summary, h("strong", "Chosen: "), hoursInWords(hours));
    fill(listed, others().map(keptRow));
  };
  const keptRow = (text) => {
    const remove = action("Remove", () => set(hours.filter((one) => one !== text)), "compact");
    remove.ariaLabel = `Remove ${hoursInWords([text])}`;
    return h("div.row", h("span.swatch.partly"), hoursInWords([text]), remove);
  };

  const grid = gridElement(cells);
  listen(grid, cells, {
    preview: (...stroke) => drawCells(painted(...stroke)),
    paint: (...stroke) => set([...hoursOf(painted(...stroke)), ...others()]),
    cancel: () => drawCells(),
  });
  set(given);
  const add = action("Add exact times", () => askForHours((text) => set([...hours, text])), "compact");
  const tools = h("div.row", add, action("Clear", () => set([]), "compact"));
  // What grows comes last, so that the grid never moves under the pointer.
  const element = h("div.stack", h("p.muted.small", HELP), tools, grid, listed, summary);
  return Object.assign(element, { hours: () => hours });
}

function cellElement(at) {
  const label = `${DAYS[Math.floor(at / 24)]} ${oClock(at % 24)}`;
  return h("td", { role: "gridcell", "aria-label": label, title: label, tabindex: at === 8 ? 0 : -1 });
}

function gridElement(cells) {
  const days = DAYS.map((day) => h("th", { scope: "col" }, day.slice(0, 3)));
  const row = (hour) =>
    h("tr", h("th", { scope: "row" }, oClock(hour)), DAYS.map((_, day) => cells[day * 24 + hour]));
  return h(
    "table.week",
    { role: "grid", "aria-label": "Hours of the week", "aria-multiselectable": "true" },
    h("thead", h("tr", h("th", h("span.visually-hidden", "Hour")), days)),
    h("tbody", range(0, 24).map(row)),
  );
}

function rectangle(from, to) {
  const between = (one, other) => range(Math.min(one, other), Math.max(one, other) + 1);
  const hours = between(from % 24, to % 24);
  const days = between(Math.floor(from / 24), Math.floor(to / 24));
  return days.flatMap((day) => hours.map((hour) => day * 24 + hour));
}

// A stroke counts only when the pointer is lifted, so that one which is interrupted paints nothing.
function listen(grid, cells, { preview, paint, cancel }) {
  let stroke = null;
  const isOn = (at) => cells[at].ariaSelected === "true";
  grid.addEventListener("pointerdown", ({ target, button, pointerId }) => {
    const at = cells.indexOf(target);
    if (at < 0 || button !== 0) return;
    stroke = [at, at, !isOn(at)];
    target.setPointerCapture(pointerId);
    preview(...stroke);
  });
  grid.addEventListener("pointermove", ({ clientX, clientY }) => {
    const at = stroke ? cells.indexOf(document.elementFromPoint(clientX, clientY)) : -1;
    if (at < 0) return;
    stroke[1] = at;
    preview(...stroke);
  });
  grid.addEventListener("pointerup", () => {
    if (stroke) paint(...stroke);
    stroke = null;
  });
  grid.addEventListener("pointercancel", () => {
    stroke = null;
    cancel();
  });
  grid.addEventListener("focusin", ({ target }) => {
    for (const cell of cells) cell.tabIndex = cell === target ? 0 : -1;
  });
  grid.addEventListener("keydown", (event) => {
    const at = cells.indexOf(event.target);
    if (event.key === " " || event.key === "Enter") paint(at, at, !isOn(at));
    else if (ARROWS[event.key]) {
      const to = moved(at, ...ARROWS[event.key]);
      if (event.shiftKey) paint(at, to, isOn(at));
      cells[to].focus();
    } else return;
    event.preventDefault();
  });
}

function moved(at, days, hours) {
  const within = (value, last) => Math.max(0, Math.min(last, value));
  return within(Math.floor(at / 24) + days, 6) * 24 + within((at % 24) + hours, 23);
}

function askForHours(add) {
  const time = (name, value) => ({ name, value, type: "time", required: true });
  const days = DAYS.map((day, at) => choice(day, { name: "day", value: at, checked: at < 5 }));
  const fields = [
    h("fieldset", h("legend", "Days"), h("div.choices", days)),
    h("div.fields", field("From", time("from", "08:30")), field("To", time("to", "17:30"))),
    h("p.muted.small", "An end before the start runs overnight, into the next day."),
  ];
  return ask("Add exact times", fields, "Add", (values) => {
    const [chosen, from, to] = [values.getAll("day"), values.get("from"), values.get("to")];
    const message = "Choose at least one day, and an end that differs from the start.";
    if (!chosen.length || from === to) throw refusal(message);
    add(`${daysAsText(chosen.map(Number))} ${from}-${to}`);
  });
}

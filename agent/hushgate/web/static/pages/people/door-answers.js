// Shows the site's answers to whether someone gets in at each door.
import { h, stylesheet } from "../../dom.js";
import { eventInWords } from "../../event-words.js";
import { moment } from "../../format.js";
import { tag } from "../../widgets.js";

await stylesheet("pages/people.css");

/** A note that holds at every door is said once, after them. */
export function doorAnswers(doors) {
  const shared = doors[0]?.notes.filter((note) => doors.every((one) => one.notes.includes(note))) ?? [];
  const aside = (note) => h("p.muted.small", note);
  const answer = ({ door, allowed, message, notes, last_attempt: last }) =>
    h(
      "li.stack.tight",
      h("div.row.spread", h("strong", door), allowed ? tag("Gets in", "good") : tag("Refused", "bad")),
      h("p", message),
      notes.filter((note) => !shared.includes(note)).map(aside),
      last && aside(`Last try, ${moment(last.time)}: ${eventInWords(last)}`),
    );
  return [h("ul.person-list", doors.map(answer)), shared.map((note) => h("p", note))];
}

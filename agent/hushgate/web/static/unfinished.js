// Reminds the operator of what the console keeps for them: a new badge, or an import's outcome.
import { api } from "./api.js";
import { fill, h } from "./dom.js";
import { can } from "./session.js";
import { notice } from "./widgets.js";

export function reminders() {
  const box = h("div");
  const remind = (words, label, href) => href !== location.hash && notice([words, " ", h("a", { href }, label)], "warn");
  const draw = ({ badges, has_import: hasImport }) =>
    fill(
      box,
      badges.map(({ person, person_id: id }) =>
        remind(`${person}'s new badge is not handed over.`, "Show the badge", `#/people/${id}/badge`),
      ),
      hasImport && remind("You have not seen how your import ended.", "See the outcome", "#/import"),
    );
  // The next page asks again.
  if (can("desk")) api("GET", "unfinished").then(draw, () => {});
  return box;
}

// Shows who would gain or lose access, and saves once that is confirmed.
import { api } from "../../api.js";
import { h } from "../../dom.js";
import { headcount } from "../../format.js";
import { ask } from "../../forms.js";
import { notice, tag, toast } from "../../widgets.js";

const CHANGES = {
  loses: ["Lose access", "bad"],
  fewer_hours: ["Fewer hours", "warn"],
  other_hours: ["Other hours", "warn"],
  more_hours: ["More hours", "good"],
  gains: ["Gain access", "good"],
};
const FEW_NAMES = 12;

/** Resolves to true if it was saved. `changes` replaces parts of `before`, the rules as read. */
export async function reviewAndSave(before, changes, summary) {
  const body = { before, after: { ...before, ...changes } };
  const { effects, warnings } = await api("PATCH", "rules", { body: { ...body, dry_run: true } });
  const content = [
    h("p", summary),
    effects.length ? effects.map(effect) : h("p.muted", "Nobody's doors or weekly hours change."),
    warnings.map((text) => notice(text, "warn")),
  ];
  const danger = effects.some(({ change }) => change === "loses");
  const save = () => api("PATCH", "rules", { body });
  const isSaved = await ask("Before you save", content, "Save", save, { danger });
  if (isSaved) toast("Saved. A paired gate follows at its next update.");
  return isSaved;
}

function effect({ door, change, people }) {
  const title = [tag(...CHANGES[change]), ` ${headcount(people.length)} at ${door}`];
  const names = h("p.muted.small", people.join(", "));
  return h("details.effect", { open: people.length <= FEW_NAMES }, h("summary", title), names);
}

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
  unlocks_more: ["Unlocked", "bad", "Anyone can walk in at new times"],
  unlocks_less: ["Locked", "warn", "No longer unlocked at some times"],
};
const FEW_NAMES = 12;

/** Resolves to true if it was saved. `changes` replaces parts of `before`, the rules as read. */
export async function reviewAndSave(before, changes, summary, members) {
  const body = { before, after: { ...before, ...changes }, members };
  const { effects, warnings } = await api("PATCH", "rules", { body: { ...body, dry_run: true } });
  const content = [
    h("p", summary),
    effects.length ? effects.map(effect) : h("p.muted", "This changes nobody's access."),
    warnings.map((text) => notice(text, "warn")),
  ];
  const danger = effects.some(({ change }) => CHANGES[change][1] === "bad");
  const save = () => api("PATCH", "rules", { body });
  const isSaved = await ask("Before you save", content, "Save", save, { danger });
  if (isSaved) toast("Saved. A paired gate follows at its next update.");
  return isSaved;
}

function effect({ door, change, people }) {
  const [label, tone, ofDoor] = CHANGES[change];
  if (ofDoor) return h("p", tag(label, tone), ` ${door}: ${ofDoor}.`);
  const title = [tag(label, tone), ` ${headcount(people.length)} at ${door}`];
  const names = h("p.muted.small", people.join(", "));
  return h("details.effect", { open: people.length <= FEW_NAMES }, h("summary", title), names);
}

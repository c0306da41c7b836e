// The first two steps: who it is, and whether they agree.
import { api } from "../../api.js";
import { h } from "../../dom.js";
import { counted } from "../../format.js";
import { choice, form } from "../../forms.js";
import { card, notice } from "../../widgets.js";
import { BLANK, Editor } from "../people/editor.js";
import { backButton, credentialInWords, listed, noun } from "./words.js";

export function detailsStep(flow) {
  // The flow keeps the editor, so what was typed is still there after going back.
  flow.editor ??= new Editor(BLANK, flow.groups, { isEnrolling: true });
  const next = async () => {
    const { name = "", ...details } = flow.editor.changes();
    await api("POST", "enrolment/check", { body: { name, details } });
    // Going back to name someone else must not give them this person's samples.
    if (name !== flow.form.name) flow.capture.drop();
    Object.assign(flow.form, { name, details });
    flow.go("consent");
  };
  const note = h("p.muted.small", "Nothing is stored until the last step.");
  return card("Who is it?", form("Continue", next, [flow.editor.fields, note]));
}

/** For someone who is here already: add to one of their credentials or to their badge, or enrol afresh. */
export function taskStep(flow) {
  const { id, name, credentials, badges, offboarded } = flow.person;
  if (offboarded) return card(name, notice("They have left. Bring them back under People first.", "warn"));
  const allowed = credentials.filter((one) => flow.walk_up || one.mode === "badge");
  const kinds = [...new Map(allowed.map((one) => [credentialInWords(one), one]))];
  const radio = (value) => ({ type: "radio", name: "task", value, required: true });
  const next = (values) => {
    const task = values.get("task");
    const held = kinds[task]?.[1];
    flow.capture.drop();
    flow.addingTo = held;
    flow.duplicates = null;
    const lacking = flow.modalities.find((kind) => !credentials.some((one) => one.modality === kind.name));
    const likeliest = task === "present-badge" ? { modality: lacking?.name } : (held ?? credentials[0] ?? {});
    const way = held ? "more" : task;
    flow.form = { person_id: id, way, modality: likeliest.modality, which: likeliest.finger };
    flow.go(held ? "mode" : "consent");
  };
  const isNew = !credentials.length;
  const again = badges.length
    ? "For a lost badge, when they have no other. It asks before it ends or erases anything."
    : "For a badge, a forgotten PIN, or another face or finger. It asks before it erases anything.";
  return card(
    name,
    h("p.muted", isNew ? "They have no face or finger enrolled." : `Enrolled: ${listed(credentials)}.`),
    form("Continue", next, h(
      "fieldset",
      h("legend", "What do they need?"),
      badges.length > 0 &&
        choice("Add a finger or face", radio("present-badge"), "Under the badge that they have, which keeps working."),
      kinds.map(([words], place) =>
        choice(`Add samples: ${words}`, radio(place), "For someone who is often refused. All else stays."),
      ),
      choice(isNew ? "Enrol" : "Enrol again", { ...radio("badge"), checked: isNew }, !isNew && again),
    )),
    badges.length > 1 &&
      h("p.muted", "If only one of their badges is lost, ", h("a", { href: `#/people/${id}` }, "cancel it on their record"), "."),
  );
}

export function consentStep(flow) {
  const { notice: version, purpose, term_days: days } = flow.consent;
  const what = flow.modalities.map((one) => noun(one.name)).join(" or ");
  const radio = (value, checked) => ({ type: "radio", name: "agrees", value, checked, required: true });
  const next = (values) => {
    flow.form.consent = values.get("agrees") === "yes";
    if (!flow.form.consent) flow.capture.drop();
    if (!flow.form.consent && flow.person) location.hash = `#/people/${flow.person.id}`;
    else flow.go("mode");
  };
  const without = flow.person ? "Nothing is changed." : "They can use a card or a keypad code.";
  return card(
    `Read this with ${flow.name}`,
    h(
      "div.enrol-notice.stack.tight",
      version && h("p", h("strong", `Show them the site's privacy notice, version ${version}.`)),
      h("p", `Your ${what} will be used for ${purpose}.`),
      h("p", "No picture is kept. What is kept is a scrambled record made from it, which is still biometric data, with your details and the times that you use a door."),
      h("p", days ? `Your consent lasts ${counted(days, "day")}.` : "Your consent lasts until you withdraw it."),
      h("p", "You can ask at any time to see your record, or to have it erased."),
    ),
    form("Continue", next, h(
      "fieldset",
      h("legend", "Their answer"),
      choice("They agree", radio("yes", flow.form.consent === true)),
      choice("They do not agree", radio("no", flow.form.consent === false), without),
    ), { beside: backButton(flow) }),
  );
}

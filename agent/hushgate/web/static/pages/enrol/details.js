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

/** For someone who is here already: add to one of their credentials, or enrol afresh. */
export function taskStep(flow) {
  const { name, credentials, offboarded } = flow.person;
  if (offboarded) return card(name, notice("They have left. Bring them back under People first.", "warn"));
  const kinds = [...new Map(credentials.map((one) => [credentialInWords(one), one]))];
  const radio = (value) => ({ type: "radio", name: "task", value, required: true });
  const next = (values) => {
    const held = kinds[values.get("task")]?.[1];
    flow.capture.drop();
    flow.addingTo = held;
    const { modality, finger: which } = held ?? credentials[0] ?? {};
    flow.form = { person_id: flow.person.id, way: held && "more", modality, which };
    flow.go(held ? "mode" : "consent");
  };
  return card(
    name,
    h("p.muted", kinds.length ? `Enrolled: ${listed(credentials)}.` : "They have no face or finger enrolled."),
    form("Continue", next, h(
      "fieldset",
      h("legend", "What do they need?"),
      kinds.map(([words], place) =>
        choice(`Add samples: ${words}`, radio(place), "For someone who is often refused. All else stays."),
      ),
      choice(
        kinds.length ? "Enrol again" : "Enrol",
        { ...radio("again"), checked: !kinds.length },
        kinds.length > 0 && "For a lost badge, a forgotten PIN, or another face or finger.",
      ),
    )),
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
    ), { beside: backButton(flow, "details") }),
  );
}

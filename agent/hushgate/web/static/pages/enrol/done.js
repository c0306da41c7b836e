// The last step: what was saved, and the badge, which is shown only here.
import { h } from "../../dom.js";
import { action } from "../../forms.js";
import { card, notice } from "../../widgets.js";
import { noun } from "./words.js";

export function doneStep(flow) {
  const { person, person_id: id, number, badge, warnings } = flow.saved;
  const { way, details } = flow.form;
  const what = noun(flow.modality.name);
  const byNumber = `At the door they type ${number}*#, then show their ${what}.`;
  const atTheDoor = {
    badge: `At the door they show this badge, then their ${what}.`,
    pin: `At the door they type ${number}*, their PIN and #, then show their ${what}.`,
    "walk-up": flow.modality.plain_mode === "walk-up" ? `At the door they show their ${what}.` : byNumber,
    card: "At the door they present their card.",
    code: `At the door they type ${number}*, their code and #.`,
    more: "They get in as before.",
  };
  const hasNoGroup = flow.groups.length > 0 && !(flow.person ?? details).groups?.length;
  const another = () => (flow.person ? (location.hash = "#/enrol") : flow.restart());
  // Neither secret is needed again.
  flow.saved = flow.form.digits = flow.form.badge = flow.form.badge_picture = null;
  return card(
    way === "more" ? `Samples were added for ${person}` : `${person} is enrolled`,
    h("p", atTheDoor[way]),
    warnings.map(({ message }) => h("div.no-print", notice(message, "warn"))),
    hasNoGroup && h("div.no-print", notice("They are in no group, so only doors that are open to everyone let them in.", "warn")),
    badge && badgeToKeep(person, badge),
    h(
      "div.row.no-print",
      badge && action("Print the badge", () => print(), "primary"),
      h("a.button", { href: `#/people/${id}` }, "Open their record"),
      action("Enrol someone else", another, badge ? "" : "primary"),
    ),
  );
}

function badgeToKeep(person, png) {
  return h(
    "div.enrol-badge",
    h("figure", h("img", { src: `data:image/png;base64,${png}`, alt: "The badge's QR code" }), h("figcaption", person)),
    h(
      "div.stack.tight.no-print",
      h("p", h("strong", "This badge is shown only once.")),
      h("p", "Print it now, or let them photograph it with their phone."),
      h("p.muted", "It is not stored. If it is lost, enrol them again, and the old one stops working."),
    ),
  );
}

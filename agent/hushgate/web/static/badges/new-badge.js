// Shows a new badge, which the site cannot make again, until the operator says that it is handed over.
import { api } from "../api.js";
import { fill, h, stylesheet } from "../dom.js";
import { action } from "../forms.js";
import { hold, release } from "../unsaved.js";
import { notice } from "../widgets.js";

await stylesheet("badges/badges.css");

const KEPT = "It cannot be shown again once they have it, or 15 minutes after it was made.";

/** The badge that this operator made for them and has not handed over, or null. */
export function waitingBadge(person, signal) {
  return api("GET", `unfinished/badges/${person.id}`, { signal }).catch((error) => {
    if (error.reason !== "not_kept") throw error;
    return null;
  });
}

/** `next` takes its place once it is handed over. `ifLost` says what to do without it. */
export function newBadge({ person, person_id: id, badge }, ifLost, next, signal) {
  const figure = (kind) =>
    h(`figure.${kind}`, h("img", { src: `data:image/png;base64,${badge}`, alt: "The badge's QR code" }), h("figcaption", person));
  // While this is in the document, it is all that a printer gets.
  const printed = figure("badge-card");
  document.body.append(printed);
  signal.addEventListener("abort", () => printed.remove());
  hold(() => `${person}'s new badge is not handed over. ${KEPT} ${ifLost}`);
  const handedOver = async () => {
    // If this is lost, the console reminds them, and then forgets it by itself.
    await api("DELETE", `unfinished/badges/${id}`).catch(() => {});
    if (signal.aborted) return;
    release();
    printed.remove();
    fill(box, notice("The badge is handed over, and is gone from this page.", "good"), next);
    box.querySelector(".primary")?.focus();
  };
  const box = h("div.stack", h(
    "div.badge-new",
    figure("badge-shown"),
    h(
      "div.stack",
      h("p", h("strong", "Hand this badge over now."), " Let them photograph it with their phone, or print it at card size."),
      h("p.muted", `${KEPT} ${ifLost}`),
      h("div.row", action("Print the badge", () => print()), action("They have it", handedOver, "primary")),
    ),
  ));
  return box;
}

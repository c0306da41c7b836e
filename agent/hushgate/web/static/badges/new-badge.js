// Shows a new badge, which the site cannot make again, until the operator says that it is handed over.
import { fill, h, stylesheet } from "../dom.js";
import { action } from "../forms.js";
import { hold, release } from "../unsaved.js";
import { notice } from "../widgets.js";

await stylesheet("badges/badges.css");

/** Call the route that makes a badge. Leaving asks first, also after an answer that was lost. */
export async function issuing(name, call) {
  hold(`A badge may have been made for ${name}, and nobody has it yet.`);
  try {
    return await call();
  } catch (error) {
    if (error.status) release();
    throw error;
  }
}

/** `next` takes its place once it is handed over. `ifLost` says what to do without it. */
export function newBadge({ person, badge }, ifLost, next, signal) {
  const figure = (kind) =>
    h(`figure.${kind}`, h("img", { src: `data:image/png;base64,${badge}`, alt: "The badge's QR code" }), h("figcaption", person));
  // While this is in the document, it is all that a printer gets.
  const printed = figure("badge-card");
  document.body.append(printed);
  signal.addEventListener("abort", () => printed.remove());
  hold(`${person}'s new badge cannot be shown again. ${ifLost}`);
  const handedOver = () => {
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
      h("p", h("strong", "This badge is shown only once."), " Let them photograph it with their phone, or print it at card size."),
      h("p.muted", `The site keeps no copy. ${ifLost}`),
      h("div.row", action("Print the badge", () => print()), action("They have it", handedOver, "primary")),
    ),
  ));
  return box;
}

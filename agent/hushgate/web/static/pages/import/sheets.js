// The print sheets that this operator's imports have made, until they are printed or given up.
import { api, download } from "../../api.js";
import { h } from "../../dom.js";
import { clock, counted } from "../../format.js";
import { action, ask } from "../../forms.js";
import { session } from "../../session.js";
import { card, loaded, notice, spinner, toast } from "../../widgets.js";

const POLL_MILLISECONDS = 1500;
const IF_LOST = "If nobody has the sheet, cancel its badges and import the photos again.";

export function sheetCards(signal) {
  let poll;
  const fetchSheets = async () => {
    const sheets = await api("GET", "badge-sheets");
    session.badge_sheets = sheets.length;
    clearTimeout(poll);
    if (!signal.aborted && sheets.some((one) => one.state === "making")) poll = setTimeout(box.reload, POLL_MILLISECONDS);
    return sheets;
  };
  const box = loaded(fetchSheets, (sheets) => sheets.map((one) => sheetCard(one, box.reload)));
  box.replaceChildren();
  return box;
}

function sheetCard({ id, state, badges, until, downloaded }, reload) {
  if (state === "making") return card("Badges", spinner("An import is making badges. Their sheet will be here."));
  const path = `badge-sheets/${id}`;
  const title = `A sheet of ${counted(badges, "badge")}`;
  const confirm = () => api("DELETE", path).finally(reload);
  if (state === "cancelled") {
    const words = "Nobody downloaded it in time, so its badges were cancelled. Import the photos again.";
    return card(title, notice(words, "warn"), h("div.row", action("Dismiss", confirm)));
  }
  const printed = [
    h("p", "Check that every page came out whole. The console then forgets the sheet, and cannot make it again."),
    h("p", "Delete the downloaded file: it holds every badge."),
  ];
  const cancel = async () => {
    await api("POST", `${path}/cancel`).finally(reload);
    toast("Cancelled. Import the photos again to make new badges.");
  };
  const lost = h("p", "They stop working, and what was enrolled from the photos is erased. The people and their details stay.");
  const askToCancel = () =>
    ask(`Cancel ${counted(badges, "badge")}?`, lost, "Cancel the badges", cancel, { danger: true, dismiss: "Keep them" });
  const isReady = state === "ready";
  return card(
    title,
    notice(isReady ? "Print it now. Until then, these people have no badge to get in with." : `It is no longer kept. ${IF_LOST}`, "warn"),
    isReady && [
      h("p", `You can download it again until ${clock(until)}, also after closing this page. Print it at actual size.`),
      h("p.muted", `After that, or once the console restarts, it is gone. If it was never downloaded, its badges are then cancelled. ${IF_LOST}`),
    ],
    h(
      "div.row",
      isReady && action("Download the sheet", () => download("GET", path).finally(reload), downloaded ? "" : "primary"),
      downloaded && action("It has printed", () => ask("Has it all printed?", printed, "Forget the sheet", confirm, { dismiss: "Not yet" }), "primary"),
      action("Cancel these badges", askToCancel, "danger"),
    ),
  );
}

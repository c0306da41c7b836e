// Imports a spreadsheet of people, with their photos: choose, map the columns, review and apply.
import { api, download, refusal } from "../api.js";
import { fill, h, stylesheet } from "../dom.js";
import { base64Of, dropZone } from "../files.js";
import { counted } from "../format.js";
import { action } from "../forms.js";
import { hold } from "../unsaved.js";
import { card, loaded, pageHeader } from "../widgets.js";
import { columnsCard, readingFields } from "./import/columns.js";
import { lastImport, review } from "./import/review.js";
import { sheetCards } from "./import/sheets.js";

await stylesheet("pages/import/import.css");

const ROSTER = /\.(csv|tsv|txt|xlsx?|ods)$/i;
const MAX_ROSTER_MEGABYTES = 24;

export default function importPage({ signal }) {
  // The choices of `meanings` and `options` outlast the file, which may be mended and dropped again.
  const work = { roster: null, photos: new Map(), reading: {}, meanings: new Map(), options: { add: true }, signal };
  work.sheets = sheetCards(signal);
  work.last = lastImport(signal);
  hold(() => work.isPending && "The files that you chose are not imported yet.");
  const [chosen, reading, body] = [h("div.row", { role: "status" }), h("div"), h("div.stack")];

  const read = async () => {
    const { roster } = work;
    if (roster.size > MAX_ROSTER_MEGABYTES * 1e6) {
      throw refusal(`A roster can have ${MAX_ROSTER_MEGABYTES} MB here. Split it.`);
    }
    const source = { file: await base64Of(roster), file_name: roster.name, ...work.reading };
    const preview = await api("POST", "roster/preview", { body: source, signal }).catch((error) => {
      if (["bad_encoding", "which_sheet"].includes(error.reason)) reading.firstChild.open = true;
      throw error;
    });
    return { source, preview };
  };
  const draw = ({ source, preview }) => {
    const outcome = h("div.stack");
    const check = (request) => review(outcome, { ...source, ...request }, work);
    return [columnsCard(preview, work, check, () => fill(outcome)), outcome];
  };
  const refresh = () => {
    const forget = () => {
      work.photos.clear();
      refresh();
    };
    fill(
      chosen,
      work.roster ? h("strong", work.roster.name) : h("span.muted", "No roster yet."),
      work.photos.size > 0 && [`and ${counted(work.photos.size, "photo")}`, action("Leave out the photos", forget, "compact")],
    );
    if (work.roster) fill(body, loaded(read, draw));
  };
  const take = (files) => {
    for (const file of files) {
      if (!ROSTER.test(file.name)) work.photos.set(file.name, file);
      else Object.assign(work, { roster: file, reading: {} });
    }
    work.isPending = true;
    work.options.consent = false; // It was given for the photos that were here before.
    if (work.roster) fill(reading, readingFields(work.reading, refresh));
    refresh();
  };

  const hint = "A CSV or .xlsx file, a row for each person. Name photos by employee ID or name, such as 1042.jpg.";
  const zone = dropZone("Drop a roster and photos here, or click to choose", hint, { multiple: true }, take);
  refresh();
  return [
    pageHeader("Import", action("Export everyone", () => download("GET", "roster"))),
    h("div.stack.import", work.last, work.sheets, card("1. Choose files", zone, chosen, reading), body),
  ];
}

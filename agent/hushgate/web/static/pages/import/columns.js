// Says how to read the file, what each column means, and what the import may do.
import { h } from "../../dom.js";
import { counted, inWords } from "../../format.js";
import { choice, field, form, select } from "../../forms.js";
import { fieldInWords } from "../../plain-words.js";
import { session } from "../../session.js";
import { card, table } from "../../widgets.js";

const ENCODINGS = [
  ["utf-8-sig", "Unicode (UTF-8)"],
  ["cp1252", "Western European (Windows)"],
  ["cp1250", "Central European (Windows)"],
  ["cp1251", "Cyrillic (Windows)"],
  ["utf-16", "Unicode (UTF-16)"],
];
const DATE_ORDERS = [["", "As the file shows"], ["dmy", "Day first: 31/12/2030"], ["mdy", "Month first: 12/31/2030"]];
const SAMPLES_SHOWN = 3;

export function readingFields(reading, reread) {
  const onchange = ({ target }) => {
    reading[target.name] = target.value || null;
    reread();
  };
  return h("details", h("summary", "Encoding and sheet"), h(
    "div.fields",
    field("Text encoding", select({ name: "encoding", onchange }, ENCODINGS, reading.encoding)),
    field("Sheet", { name: "sheet", value: reading.sheet, onchange }, "Its name, if a workbook has several."),
  ));
}

/** `check` gets the choices as the API names them. `outdate` is called when one is changed. */
export function columnsCard(preview, work, check, outdate) {
  const fields = preview.fields.map((one) => [one, fieldInWords(one)]);
  const rows = preview.columns.map(({ heading, field, needs_choice }, place) => ({
    heading,
    values: preview.sample_rows.map((row) => row[place]).filter(Boolean).slice(0, SAMPLES_SHOWN),
    mustChoose: needs_choice,
    control: select(
      {
        required: true,
        "aria-label": `Meaning of ${heading}`,
        onchange: ({ target }) => work.meanings.set(heading, target.value),
      },
      needs_choice ? [["", "Choose…"], ...fields] : fields,
      work.meanings.get(heading) ?? (needs_choice ? "" : (field ?? "ignore")),
    ),
  }));
  const meaning = ({ control, mustChoose }) => [control, mustChoose && h("p.muted.small", "It may say who has left.")];
  const columns = [
    { title: "Column", cell: (row) => h("strong", row.heading) },
    { title: "First values", cell: (row) => h("span.muted", row.values.join(" · ")), wideOnly: true },
    { title: "Meaning", cell: meaning },
  ];
  const submit = (values) => {
    const isOn = (name) => values.has(name);
    work.options = {
      add: isOn("add"),
      resume: isOn("resume"),
      consent: isOn("consent"),
      date_order: values.get("date_order") || null,
      modality: values.get("modality"),
    };
    const way = values.get("way");
    work.way = way ?? work.way;
    const sheet = { badges: ["cards", "stickers"].includes(way), stickers: way === "stickers" };
    const meanings = Object.fromEntries(rows.map((row) => [row.heading, row.control.value]));
    return check({ ...work.options, ...sheet, columns: meanings });
  };
  const element = form("See what would change", submit, [table("Columns", columns, rows), options(work)]);
  element.addEventListener("change", outdate);
  return card(`2. Match the columns of ${counted(preview.rows, "row")}`, element);
}

function ways(chosen = "cards") {
  const radio = (value, label, hint) => choice(label, { type: "radio", name: "way", value, checked: value === chosen }, hint);
  return h(
    "fieldset",
    h("legend", "How will the people in the photos get in?"),
    radio("cards", "With a badge, printed as a card", "You get a sheet to print and cut, with their names."),
    radio("stickers", "With a badge, printed as a sticker", "Smaller, for the cards that they already carry."),
    session.walk_up
      ? radio("walk-up", "Walk-up, with no badge", "A thief with this machine and its key can recover their faces or fingers.")
      : h("p.muted.small", "This site is pan-private, so it stores a face or finger only under a badge."),
  );
}

function options({ options: chosen, photos, way }) {
  const box = (name, label, hint, more) => choice(label, { name, checked: chosen[name], ...more }, hint);
  const kinds = session.modalities.map((one) => [one, inWords(one)]);
  return [
    h(
      "div",
      box("add", "Add people who are not here yet"),
      box("resume", "End the suspension of anyone whom the file calls active"),
      photos.size > 0 && box("consent", "Everyone in the photos has agreed to be enrolled", null, { required: true }),
    ),
    photos.size > 0 && ways(way),
    h(
      "div.fields.import-options",
      field("Dates", select({ name: "date_order" }, DATE_ORDERS, chosen.date_order)),
      photos.size > 0 && kinds.length > 1 && field("The photos show a", select({ name: "modality" }, kinds, chosen.modality)),
    ),
  ];
}

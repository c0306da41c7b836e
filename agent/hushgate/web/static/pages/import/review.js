// Shows what a roster would change, applies it, and shows what came of it.
import { api, followJob, refusal } from "../../api.js";
import { fill, h } from "../../dom.js";
import { base64Of } from "../../files.js";
import { counted, headcount } from "../../format.js";
import { action, ask, form } from "../../forms.js";
import { fieldInWords } from "../../plain-words.js";
import { session } from "../../session.js";
import { card, empty, messageOf, notice, spinner, table, tag } from "../../widgets.js";

const ROWS_AT_A_TIME = 100;
// With the roster, and in base64, this is within the route's limit.
const MAX_MEGABYTES = 96;
const STAGES = { people: "Saving people", photos: "Enrolling photos" };
const OUTDATED = "Someone changed these people after your review, so nothing was applied. This is what would change now.";
const LINE = { title: "Line", cell: (row) => row.line || "" };

/** A dry run needs only the photos' names, and applying needs only those that it will use. */
async function photoContents(photos, wanted = []) {
  if (!photos.size) return null;
  const contents = new Map([...photos.keys()].map((name) => [name, ""]));
  for (const name of wanted) contents.set(name, await base64Of(photos.get(name)));
  return Object.fromEntries(contents);
}

export async function review(box, request, work, warning) {
  const waiting = spinner("Checking…");
  const photos = new Map(work.photos);
  fill(box, waiting).scrollIntoView({ block: "nearest" });
  try {
    const body = { ...request, dry_run: true, photos: await photoContents(photos) };
    const plan = await followJob(await api("POST", "roster", { body }), { signal: work.signal });
    work.isPending = !changesNothing(plan);
    // A choice that was changed meanwhile has emptied the box.
    if (waiting.isConnected) show(box, [warning, planCard(plan, photos, (bar) => apply(box, bar, plan, request, photos, work))]);
  } finally {
    waiting.remove();
  }
}

function show(box, content) {
  const title = fill(box, content).querySelector("h2");
  title.tabIndex = -1;
  title.focus({ preventScroll: true });
  box.scrollIntoView();
}

function changesNothing({ faults, changes, photos }) {
  return !(faults.length || changes.length || photos.length);
}

function planCard(plan, photos, apply) {
  if (plan.faults.length) return faultsCard(plan);
  const used = plan.photos.flatMap((one) => one.files).length;
  const unused = `${counted(photos.size - used, "photo")} will not be used: no row has that name, or the person is suspended or enrolled already.`;
  const ofFile = plan.warnings.filter((one) => !one.line).map((one) => notice(one.message, "warn"));
  const notes = [ofFile, problems("Notes", plan.warnings.filter((one) => one.line)), photos.size > used && notice(unused, "warn")];
  if (changesNothing(plan)) {
    return card("3. Review", empty("Nothing would change.", "Everyone is already as the file says."), notes);
  }
  const bar = h("div.stack.tight", { role: "status" });
  const columns = [
    LINE,
    { title: "Person", cell: (row) => [row.person, " ", row.added && tag("New", "good")] },
    { title: "Changes", cell: (row) => row.details.map(changeInWords) },
  ];
  return card(
    "3. Review",
    notice(`Nothing is changed yet. ${summary(plan, plan.photos.length, "to add", "to change", "to enrol from photos")}`),
    notes,
    plan.changes.length > 0 && longTable("Changes", columns, plan.changes),
    form("Apply", () => apply(bar), bar),
  );
}

function changeInWords({ field, before, after }) {
  const isEmpty = (value) => ["", "-", "none"].includes(value);
  const from = !isEmpty(before) && `${before} → `;
  return h("div", h("span.muted", `${fieldInWords(field)}: `), from, isEmpty(after) ? "none" : after);
}

function summary({ changes }, enrolled, ...words) {
  const added = changes.filter((one) => one.added).length;
  const counts = [added, changes.length - added, enrolled];
  const parts = counts.map((count, place) => count && `${headcount(count)} ${words[place]}`);
  return `${parts.filter(Boolean).join(", ") || "Nobody changed"}.`;
}

async function apply(box, bar, plan, request, photos, work) {
  const wanted = plan.photos.flatMap((one) => one.files);
  const bytes = wanted.reduce((sum, name) => sum + photos.get(name).size, work.roster.size);
  if (bytes > MAX_MEGABYTES * 1e6) {
    throw refusal(`One import takes ${MAX_MEGABYTES} MB. Import the roster several times, each with some of the photos.`);
  }
  const leavers = plan.changes.filter((one) => one.details.some((to) => to.field === "status" && to.after === "offboarded"));
  const warning = h("p", `This erases the faces, fingers, cards and codes of ${headcount(leavers.length)}, for good.`);
  if (leavers.length && !(await ask("Offboard them?", warning, "Offboard and apply", undefined, { danger: true }))) return;

  // Changing a choice now would hide the outcome.
  const earlier = [...box.closest(".import").querySelectorAll(".card")].filter((one) => !box.contains(one));
  earlier.forEach((one) => (one.inert = true));
  const onProgress = progressIn(bar, "Sending…");
  bar.scrollIntoView({ block: "nearest" });
  if (request.badges) session.badge_sheets += 1; // For the banner, if this page is left meanwhile.
  try {
    const body = { ...request, if_review: plan.review, photos: await photoContents(photos, wanted) };
    const job = await api("POST", "roster", { body });
    work.isPending = false;
    fill(work.last);
    show(box, await outcomeOf(job, onProgress, work.signal));
  } catch (error) {
    if (work.signal.aborted) return;
    if (error.reason === "offline") work.last.reload();
    if (error.reason !== "changed_meanwhile") throw error;
    await review(box, request, work, notice(OUTDATED, "warn"));
  } finally {
    fill(bar);
    earlier.forEach((one) => (one.inert = false));
    // Also after a lost answer, since the badges may have been made.
    if (request.badges) await work.sheets.reload();
    if (work.sheets.hasChildNodes()) {
      box.closest(".import")?.append(work.sheets);
      work.sheets.scrollIntoView({ block: "nearest" });
    }
  }
}

/** Follow an import to its end. Leaving the page does not leave it half done, or lose its outcome. */
async function outcomeOf(job, onProgress, signal) {
  const seen = () => signal.aborted || api("DELETE", "unfinished/import").catch(() => {});
  const result = await followJob(job, { onProgress, signal, goesOn: true }).catch(async (error) => {
    if (error.reason && !error.status && error.reason !== "offline") await seen(); // The import itself failed.
    throw error;
  });
  await seen();
  return result.applied ? resultCard(result) : faultsCard(result);
}

/** The import that was under way when this page was left, reloaded or cut off. */
export function lastImport(signal) {
  const box = h("div.stack");
  const follow = async (job) => {
    const bar = h("div.stack.tight", { role: "status" });
    fill(box, card("Your import is under way", bar));
    try {
      show(box, await outcomeOf(job, progressIn(bar, "Working…"), signal));
    } catch (error) {
      if (!signal.aborted) show(box, card("Your last import", notice(messageOf(error), "bad")));
    }
  };
  box.reload = () => api("GET", "unfinished/import", { signal }).then(follow, () => {});
  box.reload();
  return box;
}

/** Show a progress bar, and return the function that moves it. */
function progressIn(box, firstWords) {
  const [words, progress] = [h("p", firstWords), h("progress", { "aria-label": "Progress" })];
  fill(box, words, progress);
  return ({ stage, done, total }) => {
    Object.assign(progress, { max: total || 1, value: done });
    fill(words, `${STAGES[stage]}: ${done} of ${total}`);
  };
}

function resultCard(result) {
  const failed = result.photos.filter((one) => one.reason !== "enrolled");
  const enrolled = result.photos.length - failed.length;
  const advised = result.photos.filter((one) => one.reason === "enrolled" && one.message);
  // Most people get the same advice, which must not bury the failures or the sheet.
  const advice = ([message, rows]) =>
    h("details", h("summary", `${headcount(rows.length)}: ${message}`), h("p", rows.map((one) => one.person).join(", ")));
  return card(
    "Imported",
    notice(summary(result, enrolled, "added", "changed", "enrolled from photos"), "good"),
    failed.length > 0 && notice(`The photos of ${headcount(failed.length)} could not be used. Their details were saved.`, "warn"),
    problems("Photos", failed),
    [...Map.groupBy(advised, (one) => one.message)].map(advice),
    problems("Notes", result.warnings.filter((one) => one.reason !== "duplicates_unchecked")),
    h("div.row", h("a.button", { href: "#/people" }, "See people")),
  );
}

function faultsCard({ faults }) {
  const words = `${counted(faults.length, "problem")} found, so nothing was changed. Mend the file and drop it again, or change the choices above.`;
  return card("3. Review", notice(words, "bad"), problems("Problems", faults));
}

function problems(label, rows) {
  const columns = [
    LINE,
    { title: "Person", cell: (row) => row.name ?? row.person },
    { title: label, cell: (row) => row.message },
  ];
  return rows.length > 0 && longTable(label, columns, rows);
}

function longTable(label, columns, rows) {
  const box = h("div.stack");
  const draw = (count) => {
    const more = action(`Show more of the ${rows.length.toLocaleString("en-GB")}`, () => draw(count * 4));
    return fill(box, table(label, columns, rows.slice(0, count)), rows.length > count && h("div.row", more));
  };
  return draw(ROWS_AT_A_TIME);
}

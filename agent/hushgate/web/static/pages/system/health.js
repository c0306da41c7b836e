// What `doctor` finds, and what a theft would give away.
import { api, followJob } from "../../api.js";
import { h } from "../../dom.js";
import { counted, headcount, inWords } from "../../format.js";
import { action } from "../../forms.js";
import { card, loaded, notice, tag } from "../../widgets.js";
import { cardWithAction, withCommands } from "./parts.js";

const SUBJECTS = { key: "Site key", store: "Records", permissions: "Files", rules: "Access rules", gate: "This door", log: "Event log", purge: "Daily erasure" };
const ENROL_AGAIN = {
  earlier_encoder: "enrolled with an earlier model",
  stolen_gate: "was on a stolen gate",
  matches_others: "matches other people",
};
const GUARDS = {
  nothing: ["No badge or PIN", "bad"],
  pin: ["With a PIN", "warn"],
  card: ["Card by itself", "warn"],
  code: ["Keypad code", "warn"],
  badge: ["With a badge", "good"],
};
const RAREST_RATE_SHOWN = 1e-9;

export function healthCard(signal) {
  const examine = async () => followJob(await api("POST", "doctor"), { signal });
  const box = loaded(examine, ({ ok, checks, expectations, remaining }) => [
    overall(ok, checks.filter((one) => one.warning).length),
    checks.toSorted((one, other) => one.ok - other.ok || other.warning - one.warning).map(check),
    expectations.map(expectation),
    remaining.length > 0 && enrolAgain(remaining),
  ]);
  return cardWithAction("Health", action("Check again", box.reload, "compact"), box);
}

export function theftCard(signal) {
  const loss = ({ guard, people, detail, next_step, named }) => {
    const rest = people > named.length && h("li", `and ${headcount(people - named.length)} more`);
    const names = h("ul.people-list", named.map((one) => h("li", recordLink(one))), rest);
    const shown = finding(headcount(people), tag(...GUARDS[guard]), detail);
    shown.append(h("p", next_step), h("details", h("summary", "Who they are"), names));
    return shown;
  };
  const draw = (theft) => [
    notice(theft.copied_folder, theft.folder_has_key ? "warn" : ""),
    finding("The key", null, theft.protection),
    finding("With the key", null, theft.with_key),
    theft.losses.map(loss),
  ];
  return card("What a theft would give away", loaded(() => api("GET", "theft", { signal }), draw));
}

function overall(ok, warnings) {
  if (!ok) return notice("Something is wrong. Show this page to your installer.", "bad");
  if (!warnings) return notice("Every check passed.", "good");
  return notice(`No check failed, but there is advice for your installer on ${counted(warnings, "point")}.`, "warn");
}

function finding(title, mark, ...words) {
  return h("div.finding", h("div.row.spread", h("h3", title), mark), h("p.muted", words));
}

function check({ subject, ok, warning, detail }) {
  const mark = ok ? (warning ? tag("Advice", "warn") : tag("Fine", "good")) : tag("Failed", "bad");
  const words = ok && subject.endsWith(" models") ? "They are unchanged." : withCommands(detail);
  return finding(SUBJECTS[subject] ?? inWords(subject), mark, words);
}

function expectation(expected) {
  const { modality, stranger_rate, extrapolated, recognition_rate, advice, is_search } = expected;
  const title = `${inWords(modality)} accuracy${is_search ? "" : " with a badge, card or PIN"}`;
  if (stranger_rate === null) return finding(title, null, "It has not been measured.");
  const odds = Number((1 / Math.max(stranger_rate, RAREST_RATE_SHOWN)).toPrecision(2));
  const group = expected.is_by_probe ? ", in the worst group tried" : "";
  const basis = extrapolated ? "extrapolated" : "measured";
  return finding(
    title,
    null,
    `About 1 in ${odds.toLocaleString("en-GB")} tries by strangers gets in (${basis})${group}. `,
    recognition_rate !== null &&
      `About ${Math.round(100 * recognition_rate)}% of tries like those measured are recognised. `,
    advice,
  );
}

function recordLink({ person, person_id }) {
  return h("a", { href: `#/people/${person_id}` }, person);
}

function enrolAgain(remaining) {
  const item = (one) => h("li", recordLink(one), `: ${one.modality} ${ENROL_AGAIN[one.reason]}`);
  const count = new Set(remaining.map((one) => one.person_id)).size;
  const title = `${headcount(count)} should enrol again`;
  return h("details.finding", h("summary", h("strong", title)), h("ul.people-list", remaining.map(item)));
}

// A banner that says what is wrong, and what that means at the front desk.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import { eventInWords } from "../../event-words.js";

const NOBODY = "The door lets nobody in.";
const WRONG_HOURS = "People may be refused at the wrong times.";
const STILL_IN = "Someone who was removed or suspended may still get in there.";
const EFFECTS = {
  gate_down: "People may not be able to get in there. Check that it has power.",
  gate_cut_off: "Without an update it stops letting people in.",
  gate_behind: STILL_IN,
  revocation_unconfirmed: STILL_IN,
  upgrade_gate: STILL_IN,
  log_damaged: "A door that uses this log lets nobody in.",
  log_unavailable: "A door that uses this log lets nobody in.",
  out_of_date: NOBODY,
  no_rules: NOBODY,
  clock_backwards: WRONG_HOURS,
  clock_behind: WRONG_HOURS,
  clock_ahead: WRONG_HOURS,
  disk_nearly_full: "If it fills, the door stops opening.",
  backup_overdue: "Recent changes would be lost if this computer failed.",
  purge_overdue: "Their details are being kept for too long.",
};

/** Return the element. Its `update()` asks again, and redraws only for a change. */
export function healthBanner(signal) {
  const box = h("section.health", { "aria-label": "Problems", "aria-live": "polite" });
  let last;
  box.update = async () => {
    // The doors below say when the console cannot be reached, and the last answer stays.
    const { problems } = await api("GET", "health", { signal, alsoOk: 503 }).catch(() => ({}));
    const seen = JSON.stringify(problems?.map(({ reason, door, is_failure }) => [reason, door, is_failure]));
    if (!problems || seen === last) return;
    last = seen;
    fill(box, problems.length > 0 && banner(problems));
  };
  return box;
}

function banner(problems) {
  const item = ({ reason, door }) =>
    h("li", door && h("strong", `${door}: `), `${eventInWords({ kind: "fault", reason })}. `, EFFECTS[reason]);
  return h(
    `div.notice.${problems.some((one) => one.is_failure) ? "bad" : "warn"}`,
    h("strong", "Something needs attention"),
    h("ul", problems.toSorted((one, other) => other.is_failure - one.is_failure).map(item)),
    h("p", "If it lasts, tell your installer. The ", h("a", { href: "#/system" }, "System page"), " has the details."),
  );
}

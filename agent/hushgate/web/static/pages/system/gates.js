// Paired gates, and pairing and unpairing them.
import { api, followJob } from "../../api.js";
import { fill, h } from "../../dom.js";
import { eventInWords } from "../../event-words.js";
import { counted, moment } from "../../format.js";
import { action, ask, choice, field, form, openDialog, show } from "../../forms.js";
import { can } from "../../session.js";
import { empty, loaded, notice, table, tag, toast } from "../../widgets.js";
import { actionsColumn, cardWithAction, copyable, rowAction, withCommands } from "./parts.js";

const NO_BROKER =
  "This kiosk has no broker, so gates cannot reach it over the network. Your installer can name " +
  "one with `hushgate setup --broker`, or pair by USB stick with `hushgate pair invite`.";

export function gatesCard(signal) {
  const unpairing = ({ door }) => rowAction("Unpair", door, () => unpair(door, box.reload), "danger");
  const columns = [
    { title: "Door", cell: (gate) => h("strong", gate.door) },
    { title: "Last contact", cell: (gate) => (gate.last_contact ? moment(gate.last_contact) : "Never") },
    { title: "State", cell: state },
    can("admin") && actionsColumn(unpairing),
  ].filter(Boolean);
  const none = () => empty("No gate is paired.", "A gate is a small computer that works one more door.");
  const draw = (gates) => (gates.length ? table("Gates", columns, gates) : none());
  const box = loaded(() => api("GET", "gates", { signal }), draw);
  return cardWithAction("Gates", can("admin") && action("Pair a gate", () => pair(box.reload), "compact"), box);
}

function state({ up_to_date, fault, unconfirmed, unconfirmed_badges: badges, follows_old_key, advice }) {
  return h(
    "div.row",
    up_to_date ? tag("Up to date", "good") : tag("Behind", "warn"),
    badges > 0 && tag(`${counted(badges, "cancelled badge")} not confirmed`, "warn"),
    unconfirmed > badges && tag(`${counted(unconfirmed - badges, "removal")} not confirmed`, "warn"),
    follows_old_key && tag("Still follows the old key", "bad"),
    fault && tag(eventInWords({ kind: "fault", reason: fault }), "bad"),
    advice && h("p.small", withCommands(advice)),
  );
}

// Closing the dialog stops the job, and so withdraws the code.
function pair(reload) {
  const closing = new AbortController();
  const progress = h("div.stack", { role: "status" });
  const onProgress = ({ join_code }) =>
    progress.hasChildNodes() ||
    fill(
      progress,
      h("p", withCommands("At the new gate, run `hushgate setup` and give it this join code:")),
      copyable(join_code),
      h("p.muted", "Waiting for the gate. The code works once, for up to two hours. Cancel withdraws it."),
    );
  const start = async (values) => {
    fill(progress);
    try {
      const job = await api("POST", "gates/pairing", { body: { door: values.get("door") } });
      const [door] = await followJob(job, { onProgress, signal: closing.signal });
      if (!door) return fill(progress, notice("No gate joined in time. Get a new code.", "warn"));
      toast(`Paired ${door}. Give the door to a group on the Access page.`);
      dialog.close();
    } catch (error) {
      if (error.reason === "no_broker") return fill(progress, notice(withCommands(NO_BROKER), "warn"));
      fill(progress);
      throw error;
    }
  };
  const name = field("Door's name", { name: "door", required: true, maxlength: 64 });
  const beside = action("Cancel", () => dialog.close());
  const dialog = openDialog("Pair a gate", form("Get a join code", start, [name, progress], { beside }));
  dialog.addEventListener("close", () => {
    closing.abort();
    reload();
  });
}

async function unpair(door, reload) {
  let exposures;
  const fate = (label, value, hint) =>
    choice(label, { type: "radio", name: "fate", value, checked: value === "stolen" }, hint);
  const content = [
    h("p", "It will get no more updates. It keeps what it has, and goes on opening its door for now."),
    h(
      "fieldset",
      h("legend", "What happened to it?"),
      fate("It is lost or stolen, or I am not sure", "stolen", "You will see who should enrol again."),
      fate("Its disk is wiped or destroyed", "destroyed", "Nothing has leaked."),
    ),
  ];
  const act = async (values) => {
    const body = { door, destroyed: values.get("fate") === "destroyed" };
    exposures = await api("POST", "gates/unpairing", { body });
  };
  if (!(await ask(`Unpair ${door}?`, content, "Unpair", act, { danger: true }))) return;
  await reload();
  if (!exposures.length) return toast(`Unpaired ${door}. Nobody needs to enrol again.`);
  const item = ({ person, exposed }) => h("li", `${person}: ${exposed.join(", ")}`);
  const advice =
    "Its thief may have these. Enrol them again, best with a badge, and change their cards and " +
    "codes. Copy this list now: the health check will not list cards and codes.";
  show("Who should enrol again", h("p", advice), h("ul.people-list", exposures.map(item)));
}

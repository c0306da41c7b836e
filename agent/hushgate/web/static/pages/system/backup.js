// Downloads a backup under a passphrase.
import { download, refusal } from "../../api.js";
import { h } from "../../dom.js";
import { action, ask, field, show } from "../../forms.js";
import { notice, toast } from "../../widgets.js";
import { cardWithAction } from "./parts.js";

export function backupCard() {
  const words =
    "One encrypted file holds the people, rules, gates and events, with the site's key. " +
    "It holds no operators or tokens: add those again after a restore. " +
    "Keep it away from this machine, and its passphrase somewhere else again.";
  return cardWithAction("Backup", action("Download a backup", backUp, "compact"), h("p.muted", words));
}

async function backUp() {
  let notes;
  const cancelled = new AbortController();
  const secret = (name) => ({ name, type: "password", required: true, minlength: 12 });
  const fields = [
    field("Passphrase", secret("passphrase"), "Five random words do well. Nobody can restore without it."),
    field("Repeat it", secret("repeated")),
    h("p.muted.small", "A large site can take some minutes."),
  ];
  const save = async (values) => {
    const passphrase = values.get("passphrase");
    if (passphrase !== values.get("repeated")) {
      throw refusal("The two passphrases differ.");
    }
    const { headers } = await download("POST", "backup", { body: { passphrase }, signal: cancelled.signal });
    notes = JSON.parse(headers.get("X-Backup-Notes"));
  };
  if (!(await ask("Download a backup", fields, "Download", save))) return cancelled.abort();
  if (notes.length) show("The backup is not complete", notes.map((note) => notice(note, "warn")));
  else toast("The backup is checked and downloaded.");
}

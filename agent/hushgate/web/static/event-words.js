// What each event of the log means, for someone at the front desk.
import { counted, inWords } from "./format.js";

export const KINDS = {
  granted: "Let in",
  denied: "Refused",
  alarm: "Alarms",
  fault: "Faults",
  recovered: "Recoveries",
  door: "Door movements",
  gate: "Gate notices",
  admin: "Changes, sign-ins",
};

const GRANTED = {
  face: "by face",
  finger: "by fingerprint",
  image: "by picture",
  card: "by card",
  code: "by keypad code",
  hands_free: "hands-free, after an earlier badge",
};

const DENIED = {
  not_recognised: "not recognised",
  ambiguous: "too like more than one person",
  spoof: "it looked like a photo",
  replay: "it looked like a recording",
  still_picture: "the picture did not move",
  too_brief: "they left too soon",
  no_usable_frame: "the face was not seen clearly",
  unknown_card: "unknown card",
  unknown_badge: "unknown or cancelled badge",
  card_not_enough: "their card alone is not enough",
  wrong_code: "wrong keypad code",
  abandoned: "they did not finish",
  locked_out: "too many wrong tries",
  finger_needed: "their finger is needed too",
  lockdown: "the door is locked down",
  offboarded: "they have left",
  suspended: "their access is suspended",
  expired: "their access has ended",
  consent_expired: "their consent has run out",
  not_started: "their access has not begun",
  no_rules: "the site's groups are missing",
  wrong_door: "not one of their doors",
  out_of_hours: "outside their hours",
  holiday: "it is a holiday",
  clock_fault: "the gate's clock is wrong",
  no_liveness: "the gate cannot tell a face from a photo",
  out_of_date: "the gate needs an update",
  gate_fault: "the gate has a fault",
  too_late: "the gate took too long",
  too_many_failures: "too many failed tries at this door",
  no_card: "they have no card number for the door panel",
  card_does_not_fit: "their card number does not suit the door panel",
  too_small: "too little of the finger was read",
  blank: "nothing was on the reader",
  no_print: "no fingerprint was seen",
  smudged: "the fingerprint was smudged",
  faint: "the fingerprint was too faint",
  off_centre: "the finger was off centre",
  too_plain: "the fingerprint had too little detail",
};

const DOOR = {
  opened: "Door opened",
  closed: "Door closed",
  exit_button: "Exit button pressed",
  unlocked: "Unlocked once",
  held: "Held unlocked",
  hold_ended: "No longer held unlocked",
  lockdown: "Locked down",
  lockdown_ended: "Lockdown ended",
  schedule_started: "Unlocked by its schedule",
  schedule_ended: "Scheduled unlocking ended",
  unlock_refused: "The gate refused to unlock",
  hold_refused: "The gate refused to hold the door unlocked",
  lockdown_refused: "The gate refused to lock down",
  normal_refused: "The gate refused to go back to normal",
};

// Alarms and faults. A recovery has the reason of the one that it ends.
const TROUBLE = {
  upgrade_gate: "The gate needs an upgrade",
  upgrade_kiosk: "The kiosk needs an upgrade",
  gate_down: "The gate has stopped or does not answer",
  gate_cut_off: "The gate has not been updated for a long time",
  gate_behind: "The gate has not received the latest changes",
  revocation_unconfirmed: "The gate has not confirmed a removal or a cancelled badge",
  backup_overdue: "A backup is overdue",
  purge_overdue: "The daily erasure of leavers has not run",
  disk_nearly_full: "The disk is nearly full",
  log_unavailable: "The log cannot be written",
  state_damaged: "The record of lock-outs and times is damaged",
  bad_settings: "The settings have a mistake",
  other_version: "The gate and the kiosk run different versions",
  forced: "Door forced open",
  held_open: "Door left open",
  locked_out: "Locked out after too many wrong tries",
  tamper: "The gate's case was opened",
  clock_backwards: "The clock ran backwards",
  clock_behind: "The gate's clock is behind the kiosk's",
  clock_ahead: "The gate's clock is ahead of the kiosk's",
  sync_overdue: "The gate needs an update soon, or it will admit nobody",
  no_rules: "The site's groups are missing",
  out_of_date: "The gate has gone too long without an update",
  stale_command: "A late or repeated door command was ignored",
  broker_offline: "The machine cannot reach the network's broker",
  broker_name: "The machine cannot find the broker's host name",
  broker_certificate: "The machine does not accept the broker's certificate",
  broker_protocol: "The broker hangs up on the machine before its login",
  broker_login: "The broker refuses the machine's user name or password",
  broker_acl: "The broker's access list does not allow the machine's messages",
  password_in_clear: "The gate does not use the broker, since the network would see its password",
  commands_failed: "The gate cannot take door commands",
  hook_failed: "The door's own program failed",
  hook_backlog: "The door's own program is falling behind",
  panel_key_awaited: "The gate waits for the door panel's key",
  exit_button_failed: "The exit button cannot be read",
  contact_failed: "The door's sensor cannot be read",
  panel_offline: "The door panel does not answer",
  wiegand_offline: "The link to the door panel failed",
  relay_failed: "The lock's relay failed",
  tamper_failed: "The tamper switch cannot be read",
  tamper_not_latched: "The tamper alarm could not be saved",
  key_still_held: "A program still held the key after tampering",
  key_not_destroyed: "The key could not be destroyed after tampering",
  store_damaged: "The records are damaged",
  log_damaged: "The log is damaged",
};

const GATE = {
  started: "Gate started",
  stopped: "Gate stopped",
  no_liveness: "The gate cannot tell a fake from a real face or finger",
  grey_camera: "The camera shows no colour",
  camera_upside_down: "The camera is upside down",
  camera_squeezed: "The camera's picture is squeezed",
  camera_on_its_side: "The camera is on its side",
};

const ADMIN = {
  enrolled: "Enrolled",
  added: "Person added",
  changed: "Details changed",
  badge_added: "Another badge issued",
  badge_cancelled: "Badge cancelled",
  samples_added: "More samples added",
  credential_erased: "A face or fingerprint erased",
  suspended: "Suspended",
  left: "Left, by a roster",
  resumed: "Suspension ended",
  offboarded: "Offboarded",
  revoked: "Erased",
  purged: "Erased when their time ran out",
  lockout_cleared: "Lock-out cleared",
  signed_in: "Signed in",
  signed_out: "Signed out",
  sign_in_failed: "Failed sign-in",
  operator_added: "Operator added",
  operator_invited: "New link made for an operator",
  password_set: "Password set",
  role_changed: "An operator's role changed",
  operator_removed: "Operator removed",
  token_added: "Token added",
  token_removed: "Token withdrawn",
  rules_edited: "Access rules edited",
  rules_changed: "New access rules in force",
  clock_reset: "Clock trusted again",
  tamper_rearmed: "Tamper alarm reset",
  key_rotated: "Site key replaced",
  kiosk_key_rotated: "The gate took up the kiosk's new key",
  paired: "Gate paired",
  pairing_confirmed: "Pairing confirmed at the gate",
  unpaired: "Gate unpaired",
  unpaired_stolen: "Gate unpaired as stolen",
  updated: "Gate updated",
  door_unlock: "Asked to unlock once",
  door_hold: "Asked to stay unlocked",
  door_lockdown: "Asked to lock down",
  door_normal: "Asked to go back to normal",
  backup_downloaded: "Backup downloaded",
  restored: "Restored from a backup",
  revocation_reapplied: "An erasure or a cancelled badge applied again after a restore",
  narrowing_reapplied: "Access narrowed again after a restore",
};

// What follows a door command's reason when the gate did not obey it.
const COMMANDS = { unlock: "Unlocking", hold: "Holding unlocked", lockdown: "Lockdown", normal: "Back to normal" };
const OUTCOMES = {
  refused: "failed: the gate refused",
  unreachable: "not confirmed: the gate did not answer",
  pending: "not confirmed: it is saved until the gate hears of it",
};

/** A phrase such as "Refused: outside their hours". It names neither the person nor the door. */
export function eventInWords({ kind, reason, count, subject }) {
  const plain = reason ? inWords(reason) : "Unknown";
  const among = (table, other = plain) => (Object.hasOwn(table, reason) ? table[reason] : other);
  if (kind === "granted") return `Let in ${among(GRANTED, `(${plain.toLowerCase()})`)}`;
  if (kind === "denied") return `Refused: ${among(DENIED, plain.toLowerCase())}`;
  if (reason === "events_lost") return `${count ? counted(count, "event") : "Events"} not logged`;
  if (reason.startsWith("update_")) return `Update refused: ${inWords(reason).slice(7)}`;
  if (reason.startsWith("key_to_")) return `Site key moved: ${reason.slice(7)}`;
  if (kind === "alarm") return among(TROUBLE);
  if (kind === "fault") return among(TROUBLE, `Fault: ${plain.toLowerCase()}`);
  if (kind === "recovered") return `Over now: ${among(TROUBLE).replace(/^./, lower)}`;
  const [, command, outcome] = /^door_([a-z]+)_([a-z]+)$/.exec(reason) ?? [];
  if (COMMANDS[command] && OUTCOMES[outcome]) return `${COMMANDS[command]} ${OUTCOMES[outcome]}`;
  const words = among({ door: DOOR, gate: GATE, admin: ADMIN }[kind] ?? {});
  const about = subject ?? (reason === "sign_in_failed" && "not an operator's name");
  return words + (about ? `: ${about}` : "") + (count ? `, ${counted(count, "more time")}` : "");
}

/** "good", "warn", "bad", or "" for what is routine. */
export function eventTone({ kind, reason }) {
  if (kind === "granted" || kind === "recovered") return "good";
  if (kind === "alarm" || kind === "fault") return "bad";
  const isNotice = kind === "gate" && reason !== "started" && reason !== "stopped";
  return kind === "denied" || isNotice || /(lockdown|_refused|_stolen|_failed|_unreachable|_pending)$/.test(reason) ? "warn" : "";
}

function lower(text) {
  return text.toLowerCase();
}

"""The flag that answers an error. The library names no flag, since other front ends have none."""

from hushgate.errors import HushgateError

ADD_LIVENESS = "Run `hushgate init --modality face` to download them, or give it --liveness DIR."
MIGRATE = {
    "scheme": "To migrate, run `hushgate init --modality {} --migrate`.",
    "model": "To migrate, run `hushgate init --modality {} --default-models --migrate`.",
}
REPAIR = "To rebuild the search index, run `hushgate doctor --repair`."
WALK_UP_COST = (
    "Walk-up is allowed: a thief with this machine's store and key can recover the face or finger "
    "of anyone who is enrolled with no badge."
)
USE_BADGES = "See `hushgate enroll --badge`."

# By reason, or by command and reason where the reason alone is not enough.
HINTS: dict[str | tuple[str, str], str] = {
    "ambiguous": "Add --as NAME.",
    "bad_drive": "Give --drive DIR.",
    "bad_encoding": "Use --encoding NAME.",
    "bad_period": "Check --since, --until and --on.",
    "bad_tang_url": "Give --tang-url URL.",
    "badge_required": (
        "Add --badge OUT.png, --with BADGE if they have one, or --badges OUT.pdf for a folder. "
        "To allow walk-up, run `hushgate init --modality NAME --walk-up`."
    ),
    "clock_fault": "If the clock is right, run `hushgate gate --reset-clock`.",
    "consent_required": "Add --consent.",
    "doors_required": "Add --doors A,B or --doors all.",
    "download_failed": "For another folder, use --models DIR --liveness DIR.",
    "duplicate": "Add --allow-similar.",
    "encoder_changed": "Use `hushgate sync --full`.",
    "file_exists": "Add --replace.",
    "gates_unheard": "See `hushgate sync` and `hushgate unpair DOOR`.",
    "has_badge": "Add --with BADGE. If it is lost, add --replace.",
    "liveness_changed": "Use `hushgate init --liveness DIR`.",
    "needs_badge": "Add --badge FILE.",
    "needs_name": "Add --as NAME.",
    "no_card": "See `hushgate person set --card`.",
    "no_login": "Enrol with --badge OUT.png --login.",
    "no_models": "Give --models BUNDLE.",
    "no_site": "Use --site DIR for that.",
    "no_thumbprint": "Give it as --tang-thumbprint TEXT.",
    "one_sample": "Use `hushgate person add-samples`.",
    "offboarded": "See `hushgate person resume` and --id.",
    "would_drop_protection": "Add --with, --badge, --pin or the like, or --drop-protection.",
    "would_drop_login": "Add --login, or --drop-protection.",
    "would_erase": "Add --with BADGE to keep it, or --erase-others.",
    "unprotected_credential": "To erase it, run `hushgate person drop-walk-up NAME`.",
    "several_fingers": "Give --which FINGER once for each.",
    "further_finger": "See `hushgate person remove`.",
    "tampered": "Run `hushgate gate --rearm`.",
    "unclear_decimal": "Add --decimal , or --decimal . to do so.",
    "unproven_bundle": "To use it anyway, give it to `hushgate init` with --allow-unproven.",
    "unsigned_models": "To go back to the default ones, use `hushgate init --default-models`.",
    "unknown_group": "See `hushgate group set`.",
    "which_door": "Add --door NAME.",
    "which_models": "Leave out --models or --default-models.",
    "which_modality": "Add --modality, or give --face SOURCE or --finger SOURCE.",
    ("attendance", "log_damaged"): "Run `hushgate log --check`.",
    ("dpn", "download_failed"): "For another folder, use --models DIR.",
    ("enroll", "bad_options"): "See --badge OUT.png, --with, --pin, --login and the like.",
    ("enroll", "name_taken"): "Add --replace, --which for another finger, or --id for a namesake.",
    ("enroll", "no_source"): "Add --finger SOURCE.",
    ("enroll", "not_recognised"): "To enrol again, add --replace.",
    ("enroll", "too_large"): "For many people, use --from-dir.",
    ("init", "bad_modality"): "Check --modality and --models.",
    ("init", "bad_options"): "Leave out --liveness.",
    ("init", "model_changed"): "Add --migrate.",
    ("log", "log_damaged"): "Run `hushgate log --check`.",
    ("pair", "site_exists"): "Choose a folder with --site DIR.",
    ("restore", "site_exists"): "Add --replace, or choose a folder with --site DIR.",
    ("person", "not_recognised"): "To enrol again, use `hushgate enroll --replace`.",
    ("roster", "ambiguous_date"): "Add --date-order dmy or --date-order mdy.",
    ("roster", "bad_options"): "Add --badges OUT.pdf.",
    ("roster", "badge_required"): "Add --badges OUT.pdf.",
    ("roster", "several_fingers"): "Enrol them with `hushgate enroll --which`.",
    ("roster", "still_suspended"): "Add --resume.",
    ("roster", "unmapped_column"): 'Add --column "HEADING=FIELD" or --ignore HEADING.',
    ("roster", "photos_not_given"): "Add --photos DIR.",
    ("roster", "which_modality"): "Add --modality.",
    ("roster", "which_sheet"): "Add --sheet NAME.",
    ("roster", "unknown_person"): "Add --add.",
    ("setup", "broker_certificate"): "Here, those come from --broker and --broker-ca.",
    ("setup", "broker_login"): "Here, those come from --broker and --broker-password-file.",
    ("setup", "broker_name"): "Here, that comes from --broker.",
    ("setup", "broker_offline"): "Here, those come from --broker.",
    ("setup", "broker_protocol"): "Here, mqtts:// in --broker turns on TLS.",
    ("setup", "password_in_clear"): "Here, use mqtts:// or add --broker-password-in-clear.",
    ("sync", "no_answer"): "It is `hushgate sync --follow`.",
    ("verify", "wrong_door"): "To ask about another door, add --door DOOR.",
    ("why", "card_not_enough"): "See `hushgate person set --card-alone`.",
    ("why", "locked_out"): "To end it now, run `hushgate person unlock NAME`.",
    ("why", "no_credential"): "See `hushgate enroll` and `hushgate person set`.",
    ("why", "offboarded"): "See `hushgate person resume`.",
    ("why", "suspended"): "See `hushgate person resume`.",
    ("why", "wrong_door"): "See `hushgate person set` and `hushgate group set`.",
    ("verify", "too_large"): "For many people, use --each.",
    "bad_modality": "Use `hushgate init --modality NAME`.",
    "model_changed": "Use `hushgate init --modality NAME --models DIR`.",
    "store_damaged": REPAIR,
}


def with_hint(message: str, reason: str, command: str | None = None) -> str:
    hint = HINTS.get((command or "", reason)) or HINTS.get(reason, "")
    return f"{message} {hint}".strip()


def explain(error: HushgateError, command: str | None = None) -> str:
    return with_hint(str(error), error.reason, command)

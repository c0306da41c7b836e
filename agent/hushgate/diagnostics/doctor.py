"""Checks a site's models, key and store, and says what error rates to expect."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hushgate.config.door import DoorSettings
from hushgate.config.site import BUNDLED, Settings, read_settings
from hushgate.credentials.issuing import badge_credentials, live_badges
from hushgate.credentials.protection import unprotected
from hushgate.crypto.custody import read_custody
from hushgate.crypto.custody.key_file_locks import StateLock
from hushgate.crypto.custody.key_files import CREDENTIAL_FILE, SEALED_FILE
from hushgate.crypto.custody.move import leftovers
from hushgate.crypto.custody.sealed import lies_beside_store, present_lock
from hushgate.device.configuration import Configuration
from hushgate.device.context import DeviceContext
from hushgate.device.link import KioskLink, KioskSettings
from hushgate.device.set_aside import exposures
from hushgate.diagnostics.access_checks import gate_warnings, is_gate, rule_warnings, worked_doors
from hushgate.diagnostics.alike import alike_groups
from hushgate.diagnostics.health import assess
from hushgate.diagnostics.roll_call import call_roll
from hushgate.diagnostics.theft import is_pan_private
from hushgate.encode import MODALITIES
from hushgate.errors import SiteError
from hushgate.matching.encoder_versions import newest_scheme
from hushgate.matching.matcher import Matcher
from hushgate.matching.thresholds import Thresholds
from hushgate.records.names import name_key
from hushgate.store import Store
from hushgate.support.paths import KEY_FILE, SETTINGS_FILE, STORE_FILE
from hushgate.sync.gates import exposed_modalities
from hushgate.sync.kiosk_end import statuses
from hushgate.sync.pairing import is_confirmed

LOW_RECOGNITION = 0.9
USE_BADGES = (
    f"Walk-up falls below {LOW_RECOGNITION:.0%} at this size. Use badges, which "
    "check one person however many there are."
)
# A group of alike faces up to this size may be twins or triplets, so it fails no check.
MAX_SIBLINGS = 3


@dataclass(frozen=True)
class Check:
    """A `warning` is a check that passed, but that the operator should act on."""

    subject: str
    ok: bool
    detail: str
    warning: bool = False


@dataclass(frozen=True)
class Expectation:
    """For a search of everyone, or else for one comparison. A rate is None if unmeasured.

    If `is_by_probe`, the threshold is the least, and the stranger rate is the worst group's.
    """

    modality: str
    preset: str
    credentials: int
    threshold: int
    calibrated: bool
    stranger_rate: float | None
    extrapolated: bool
    recognition_rate: float | None
    advice: str | None
    is_search: bool
    is_by_probe: bool


@dataclass(frozen=True)
class Remaining:
    """Someone who should enrol again.

    The reason is `earlier_encoder`, `earlier_scheme`, `stolen_gate` or `matches_others`.
    """

    person: str
    person_id: str
    modality: str
    reason: str


@dataclass(frozen=True)
class Report:
    """True only if every check passed."""

    checks: tuple[Check, ...]
    expectations: tuple[Expectation, ...]
    remaining: tuple[Remaining, ...] = ()

    def __bool__(self) -> bool:
        return all(check.ok for check in self.checks)


def examine(device: DeviceContext) -> Report:
    folder, store, config = device.folder, device.store, device.config
    is_private = False
    with suppress(SiteError):  # The check of the store reports it.
        is_private = is_pan_private(config.settings, store)
    checks = _check_key(device, is_private=is_private)
    checks += [*_check_store(store), _check_permissions(folder)]
    if (mqtt := config.settings.door.mqtt) and mqtt.refusal:
        checks.append(Check("broker", False, str(mqtt.refusal)))
    config.refresh()
    checks += _check_health(device)
    expectations, remaining = [], []
    for matcher in config.matchers_in_use():
        subject = f"{matcher.modality} models"
        try:
            matcher.check()
            checks.append(Check(subject, True, f"Encoder {matcher.settings.hash[:16]}, as pinned."))
            if is_search := searches(matcher, config.settings, store):
                expectations.append(expect(matcher, matcher.thresholds, matcher.searchable()))
            if not is_search or store.has_salted():
                expectations.append(expect(matcher, matcher.thresholds, None))
        except SiteError as error:
            checks.append(Check(subject, False, str(error)))
    try:
        config.liveness()
    except SiteError as error:
        checks.append(Check("liveness models", False, str(error)))
    try:
        checks += _check_pairing(device, config.link) if config.link else _check_gates(device)
        faces = [matcher for matcher in config.matchers_in_use() if matcher.modality == "face"]
        groups = [group for matcher in faces for group in alike_groups(store, matcher)]
        checks += _check_alike(groups)
        checks += _check_privacy(config, is_private=is_private) + _check_protection(store)
        checks += _check_access(store, config) + _check_schemes(config)
        remaining = _remaining(store, config, set().union(*groups))
    except SiteError as error:
        checks.append(Check("records", False, str(error)))
    return Report(tuple(dict.fromkeys(checks)), tuple(expectations), tuple(remaining))


def _check_health(device: DeviceContext) -> list[Check]:
    silent = None
    with suppress(SiteError):  # The list reports it.
        silent = call_roll(device)
    return [
        Check(one.subject, not one.is_failure, one.detail, warning=not one.is_failure)
        for one in assess(device, silent).problems
    ] or [Check("health", True, "The log takes events, and nothing is down or overdue.")]


def _check_access(store: Store, config: Configuration) -> list[Check]:
    texts = gate_warnings(config.settings) if is_gate(config) else []
    checks = [Check("gate", True, text, warning=True) for text in texts]
    if config.link is None:
        texts = rule_warnings(config.rules(), store.people(), worked_doors(store, config))
        checks += [Check("rules", True, text, warning=True) for text in texts]
    return checks


def _check_schemes(config: Configuration) -> list[Check]:
    if config.link is not None:  # A paired gate's kiosk chooses the scheme.
        return []
    checks = []
    for modality, matcher in config.matchers().items():
        used, newest = matcher.scheme, newest_scheme(modality, matcher.scheme.preset)
        if newest.version > used.version:
            detail = (
                f"Version {newest.version} of {used.preset} is available, and this site enrols "
                f"under version {used.version}. Upgrade Hushgate at every gate, then migrate the "
                "site, which locks nobody out."
            )
            checks.append(Check(f"{modality} scheme", True, detail, warning=True))
        models, best = matcher.settings.models, MODALITIES[modality].bundled_models
        if best and models.startswith(BUNDLED) and models != BUNDLED + best.name:
            detail = (
                f"The model {best.name} is more accurate than this site's. Upgrade Hushgate at "
                "every gate, then migrate the site to the default models, which locks nobody out."
            )
            checks.append(Check(f"{modality} model", True, detail, warning=True))
    return checks


def _check_privacy(config: Configuration, *, is_private: bool) -> list[Check]:
    if config.link or config.settings.walk_up:  # The kiosk decides, or the owner has decided.
        return []
    if is_private:
        return [Check("privacy", True, "Pan-private: a face or finger is kept only under a badge.")]
    detail = (
        "Walk-up is off, but some people have records with no badge, which a thief with the key "
        "can recover. `hushgate list` shows how each gets in. Enrol them again with badges."
    )
    return [Check("privacy", True, detail, warning=True)]


def _check_protection(store: Store) -> list[Check]:
    with store.transaction():
        people = sorted(store.people(), key=lambda person: name_key(person.name))
        mixed = [one.name for one in people if unprotected(one, store.credentials_of(one))]
        stranded = [
            one.name
            for one in people
            if badge_credentials(store, one) and not live_badges(store, one)
        ]
    lost = [f"{one.name} ({one.lost_mode})" for one in people if one.lost_mode]
    findings = {
        "A walk-up record lets these in without their PIN or badge: {}. "
        "Run `hushgate person drop-walk-up NAME`.": mixed,
        "These lost a mode when they were enrolled again: {}. Enrol them with it.": lost,
        "These have no live badge, so their samples open no door: {}. "
        "Enrol them again with a new one.": stranded,
    }
    return [
        Check("protection", True, text.format(", ".join(names)), warning=True)
        for text, names in findings.items()
        if names
    ]


def _check_alike(groups: list[set[str]]) -> list[Check]:
    if not groups:
        return []
    may_be_siblings = max(map(len, groups)) <= MAX_SIBLINGS
    detail = (
        f"The faces of {sum(map(len, groups))} people match one another's, so a door may confuse "
        "them, and strangers who look like them may match more often than the rate below. Twins, "
        "close relatives and young children can be that alike: give them badges or cards. So can "
        "faces in poor pictures: if that is the cause, enrol them again from clear ones."
    )
    return [Check("faces", may_be_siblings, detail)]


def _remaining(store: Store, config: Configuration, alike: set[str]) -> list[Remaining]:
    present = {matcher.settings.identity for matcher in config.matchers().values()}
    encoders = {(encoder, preset) for encoder, preset, _ in present}
    remaining = []
    with store.transaction():
        for person in sorted(store.people(), key=lambda person: name_key(person.name)):
            reasons = {
                one.modality: (
                    "earlier_scheme" if (one.encoder, one.preset) in encoders else "earlier_encoder"
                )
                for one in store.credentials_of(person).values()
                if (one.encoder, one.preset, one.scheme_version) not in present
            } | dict.fromkeys(exposed_modalities(store, person), "stolen_gate")
            if person.id in alike:
                reasons.setdefault("face", "matches_others")
            remaining += [
                Remaining(person.name, person.id, *one) for one in sorted(reasons.items())
            ]
    return remaining


def _check_gates(device: DeviceContext) -> list[Check]:
    if not (gates := statuses(device.folder, device.store, device.config)):
        return []
    behind = [gate.door for gate in gates if not gate.up_to_date]
    detail = f"Behind: {', '.join(behind)}. Run `hushgate sync`." if behind else "Up to date."
    warnings = []
    if stale := [gate.door for gate in gates if gate.follows_old_key]:
        warnings.append(f"Still following the kiosk's old key: {', '.join(stale)}.")
    return [Check("gates", True, " ".join([detail, *warnings]), warning=bool(warnings))]


def _check_pairing(device: DeviceContext, link: KioskLink) -> list[Check]:
    zone = device.config.rules().zone
    when = link.updated and f"{link.updated.astimezone(zone):%Y-%m-%d %H:%M %z}"
    detail = f"The gate of {link.door}, for kiosk {link.kiosk.id}. Last update: {when or 'none'}."
    warnings = [] if when else ["Run `hushgate sync`."]
    if not is_confirmed(link, device.events):
        warnings.append(
            "This gate has not confirmed its kiosk. Run `hushgate pair code DOOR` at the kiosk, "
            "and give that code to `hushgate pair confirm` here."
        )
    detail = " ".join([detail, *warnings])
    checks = [Check("pairing", bool(when), detail, warning=bool(when and warnings))]
    if device.config.mistake:
        return checks
    own = read_settings(device.folder)
    overridden = KioskSettings(own.rules, own.encoders, own.stranger_rate, own.signer)
    if overridden != KioskSettings() or own.door.name not in (DoorSettings().name, link.door):
        detail = (
            "The kiosk sets [rules], [[encoders]], stranger_rate, signer and the door's name. "
            "Take them out of site.toml."
        )
        checks.append(Check("settings", False, detail))
    return checks


def searches(matcher: Matcher, settings: Settings, store: Store) -> bool:
    """Return True if the site has walk-up records, or allows them and has no others yet."""
    is_expected = settings.walk_up and not store.has_salted()
    return bool(matcher.scheme.most_indexed and (matcher.searchable() or is_expected))


def expect(matcher: Matcher, thresholds: Thresholds, searched: int | None) -> Expectation:
    """Expect rates for a search of so many credentials, or with None for one claimed record."""
    is_search, credentials = searched is not None, 1 if searched is None else searched
    aimed = matcher.aimed_rate(credentials, is_claim=not is_search)
    hits, calibration = thresholds.floor(aimed), thresholds.calibration
    each, extrapolated = calibration.stranger_rate(hits), calibration.is_extrapolated(hits)
    recognised = None if thresholds.is_by_probe else calibration.recognition_rate(hits)
    if trials := thresholds.trials:
        worst = max(trials, key=lambda trial: trial.false_match_rate(aimed))
        each, extrapolated = worst.false_match_rate(aimed), worst.is_extrapolated(aimed)
        recognised = trials[-1].recognition_rate(aimed)
    calibrated = thresholds.is_calibrated
    is_low = recognised is not None and recognised < LOW_RECOGNITION
    return Expectation(
        modality=matcher.modality,
        preset=matcher.scheme.preset,
        credentials=credentials,
        threshold=hits,
        calibrated=calibrated,
        stranger_rate=1 - (1 - each) ** max(credentials, 1) if calibrated else None,
        extrapolated=extrapolated,
        recognition_rate=recognised,
        advice=USE_BADGES if is_low and is_search else None,
        is_search=is_search,
        is_by_probe=thresholds.is_by_probe,
    )


def _check_key(device: DeviceContext, *, is_private: bool) -> list[Check]:
    folder = device.folder
    try:
        device.store.hashing_keys()
        custody, faults = read_custody(folder), leftovers(folder)
        is_exposed = lies_beside_store(folder)
    except SiteError as error:
        return [Check("key", False, str(error))]
    mend = f"Run `hushgate key seal {custody.kind}` again."
    advice = " Move it with `hushgate key seal`." if is_exposed else ""
    # The default is sound while the key opens no face or finger.
    is_default = is_private and custody.kind == "state"
    detail = f"Opens the store. {custody.protection}{advice}"
    return [
        Check("key", True, detail, is_exposed and not is_default),
        *(Check("key", False, f"{fault} {mend}") for fault in faults),
        *(
            Check("key", False, f"{note} {mend}") if is_fault else Check("key", True, note, True)
            for is_fault, note in exposures(folder, device.key)
        ),
    ]


def _check_store(store: Store) -> list[Check]:
    try:
        faults = [Check("store", False, fault) for fault in store.check()]
        people = len(store.people())
    except SiteError as error:
        return [Check("store", False, str(error))]
    return faults or [Check("store", True, f"Records and index are intact. People: {people}.")]


def _check_permissions(folder: Path) -> Check:
    names = (SETTINGS_FILE, KEY_FILE, SEALED_FILE, CREDENTIAL_FILE, STORE_FILE)
    paths = [folder / name for name in names]
    if isinstance(lock := present_lock(folder), StateLock):
        paths.append(lock.file)
    others = stat.S_IRWXG | stat.S_IRWXO
    exposed = [
        path.name if path.parent == folder else str(path)
        for path in paths
        if os.path.exists(path) and path.stat().st_mode & others
    ]
    if exposed:
        detail = f"Other users have access to {', '.join(exposed)}. Run chmod 600 on each."
        return Check("permissions", False, detail)
    return Check("permissions", True, "Only the owner can read the site's files.")

"""Checks a site's models, key and store, and says what error rates to expect."""

import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hushgate.custody import read_custody
from hushgate.custody.move import leftovers
from hushgate.custody.sealed import SEALED_FILE
from hushgate.custody.systemd import CREDENTIAL_FILE
from hushgate.errors import SiteError
from hushgate.matcher import Matcher
from hushgate.policy.threshold import Calibration, threshold
from hushgate.settings import KEY_FILE, SETTINGS_FILE, STORE_FILE
from hushgate.store import Store


@dataclass(frozen=True)
class Check:
    subject: str
    ok: bool
    detail: str


@dataclass(frozen=True)
class Expectation:
    """Rates are None where nothing was measured."""

    modality: str
    preset: str
    credentials: int
    threshold: int
    calibrated: bool
    stranger_rate: float | None
    extrapolated: bool
    recognition_rate: float | None


@dataclass(frozen=True)
class Report:
    """True only if every check passed."""

    checks: tuple[Check, ...]
    expectations: tuple[Expectation, ...]

    def __bool__(self) -> bool:
        return all(check.ok for check in self.checks)


def examine(folder: Path, store: Store, matchers: Iterable[Matcher]) -> Report:
    checks = [*_check_key(folder, store), *_check_store(store), _check_permissions(folder)]
    expectations = []
    for matcher in matchers:
        subject = f"{matcher.modality} models"
        try:
            matcher.check()
            checks.append(Check(subject, True, f"Encoder {matcher.settings.hash[:16]}, as pinned."))
            expectations.append(expect(matcher, matcher.calibration, matcher.searchable()))
        except SiteError as error:
            checks.append(Check(subject, False, str(error)))
    return Report(tuple(checks), tuple(expectations))


def expect(matcher: Matcher, calibration: Calibration, credentials: int) -> Expectation:
    hits = threshold(matcher.scheme, calibration, credentials, matcher.stranger_rate)
    calibrated = calibration.comparisons > 0
    return Expectation(
        modality=matcher.modality,
        preset=matcher.scheme.preset,
        credentials=credentials,
        threshold=hits,
        calibrated=calibrated,
        stranger_rate=calibration.stranger_rate(hits, max(credentials, 1)) if calibrated else None,
        extrapolated=calibration.is_extrapolated(hits),
        recognition_rate=calibration.recognition_rate(hits),
    )


def _check_key(folder: Path, store: Store) -> list[Check]:
    try:
        store.hashing_keys()
        custody, faults = read_custody(folder), leftovers(folder)
    except SiteError as error:
        return [Check("key", False, str(error))]
    mend = f"Run `hushgate key seal {custody.kind}` again."
    return [
        Check("key", True, f"Opens the store. {custody.protection}"),
        *(Check("key", False, f"{fault} {mend}") for fault in faults),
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
    others = stat.S_IRWXG | stat.S_IRWXO
    exposed = [path.name for path in paths if path.exists() and path.stat().st_mode & others]
    if exposed:
        detail = f"Other users have access to {', '.join(exposed)}. Run chmod 600 on each."
        return Check("permissions", False, detail)
    return Check("permissions", True, "Only the owner can read the site's files.")

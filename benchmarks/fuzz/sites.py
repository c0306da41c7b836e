"""A synthetic kiosk and gate, put back as they were before each case."""

import hashlib
import io
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from click.testing import CliRunner

from benchmarks.fuzz.harness import Fault
from hushgate import HushgateError, Site
from hushgate.cli import main
from hushgate.matching.enrolment import PendingCredential, commit_credentials
from hushgate.rcph import CODE_BITS
from hushgate.records.people import Consent
from hushgate.support.clock import SYSTEM_CLOCK
from hushgate.sync import gate_end, kiosk_end

DOOR = "front"
RULES = """
[rules]
timezone = "Europe/Berlin"
holidays = [2026-12-25]
groups.everyone = { doors = ["front", "back"], hours = ["daily"] }
"""


def make_sites(folder: Path) -> tuple[Path, Path]:
    """The gate has Ana and Bo. Since then, the kiosk has revoked Bo and enrolled Cy."""
    patch("nacl.pwhash.argon2id.kdf", _quick_kdf).start()
    with Site.init(folder / "kiosk", modality="finger", walk_up=True) as kiosk:
        with (kiosk.folder / "site.toml").open("a") as settings:
            settings.write(RULES)
        _enrol(kiosk, "Ana")
        _enrol(kiosk, "Bo")
        kiosk.invite(DOOR, folder)
        kiosk.pair(folder, Site.join(folder / "gate", folder).code)
        with Site(folder / "gate") as gate:
            gate.confirm_pairing(kiosk.confirmation_code(DOOR))
            gate.sync(folder)
            kiosk_end.read_receipt(kiosk.device, io.BytesIO(receipt_of(gate)))
        kiosk.revoke("Bo")
        _enrol(kiosk, "Cy")
    return kiosk.folder, gate.folder


def update_of(kiosk: Site) -> bytes:
    kiosk_end.write_update(kiosk.device, DOOR, file := io.BytesIO())
    return file.getvalue()


def receipt_of(gate: Site) -> bytes:
    gate_end.write_receipt(gate.device, file := io.BytesIO())
    return file.getvalue()


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(0o700)
    return folder


def copy_of(site: Path) -> Site:
    return Site(shutil.copytree(site, emptied(site.with_suffix(".copy")), dirs_exist_ok=True))


def command(*words: object) -> None:
    """What a parser lets in must also be safe to show."""
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    # The command line turns any exception into a message.
    if found := re.search(r"^Error: unexpected (\w+ at \S+)\.", result.stderr, re.MULTILINE):
        raise Fault(f"showing it raised {found[1]}")


@contextmanager
def must_work(what: str) -> Iterator[None]:
    try:
        yield
    except HushgateError as error:
        raise Fault(f"left {what} failing with {error.reason}") from None


def _enrol(site: Site, name: str) -> None:
    matcher = site.matcher()
    rows = np.random.default_rng(list(name.encode())).normal(size=(3, CODE_BITS)).astype(np.float32)
    draft = PendingCredential(matcher, None, matcher.hasher.anchor(rows), [])
    consent = Consent(SYSTEM_CLOCK.whole_seconds(), term_days=365)
    commit_credentials(site.store, name, [draft], consent, replace=False, allow_similar=True)


def _quick_kdf(size: int, *inputs: Any) -> bytes:
    """Stands in for Argon2id. A cache would miss on every changed salt or key."""
    return hashlib.blake2b(repr(inputs).encode(), digest_size=size).digest()

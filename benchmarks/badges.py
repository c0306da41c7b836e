"""LFW with badges, in a small site and a large one: `python -m benchmarks.badges`.

Every decision is the real authenticator's, from the look-up of the badge on.
"""

import argparse
import secrets
import tempfile
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks import common
from benchmarks.modes import Subject, faces
from hushgate import HushgateError, Site, UnusableSampleError
from hushgate.credentials import issuing
from hushgate.credentials.badges import SECRET_BYTES, Badge
from hushgate.credentials.claims import SALT_BYTES, padded
from hushgate.encode import Sample
from hushgate.encode.sampling import encode_file
from hushgate.matching.authenticator import Granted, Pending
from hushgate.rcph import Anchor

BATCH = 2000
TIMED = 500

Attempt = tuple[str, list[Sample]]


class Trial:
    """A default site. A refused enrolment or photo counts as missed."""

    def __init__(self, site: Site, badges: dict[str, Badge]) -> None:
        self.site, self._badges, self._matcher = site, badges, site.matcher()
        self.size = len(site.store.all_credential_ids())

    def look_up(self, attempt: Attempt) -> Pending | None:
        badge = self._badges.get(attempt[0])
        claimed = badge and self.site.device.authenticator.present_badge(badge)
        return claimed if isinstance(claimed, Pending) else None

    def admits(self, attempt: Attempt) -> bool:
        name, samples = attempt
        if not (samples and (claimed := self.look_up(attempt))):
            return False
        shown = {self._matcher: samples}
        outcome = self.site.device.authenticator.present_samples(shown, claimed.claim)
        return isinstance(outcome, Granted) and outcome.person.name == name


def enrol(site: Site, subjects: list[Subject]) -> dict[str, Badge]:
    badges = {}
    for one in subjects:
        with suppress(HushgateError):
            text = site.enroll(one.name, one.files, badge=True).badge_text
            badges[one.name] = Badge.require(text or "")
    return badges


def fill(site: Site, size: int) -> None:
    """Add people with a real badge each, and random digests: what a badge record looks like."""
    store, scheme = site.store, site.matcher().scheme
    held = store.all_credential_ids()
    credential, anchor = store.credential(min(held))
    consent, empty = store.person(credential.person_id).consent, Anchor(anchor.digests[:0], 0)
    for start in range(len(held), size, BATCH):
        with store.transaction(write=True):
            for number in range(start, min(start + BATCH, size)):
                person = store.add_person(f"Synthetic {number}", consent)
                salt, secret = map(secrets.token_bytes, (SALT_BYTES, SECRET_BYTES))
                theirs = replace(credential, person_id=person.id, salt=salt)
                store.add_credential(theirs, padded(empty, scheme))
                issuing.issue(store, person, Badge.new(), secret, consent.time)


def measure(folder: Path, options: argparse.Namespace) -> None:
    subjects, models = faces()[: options.people], common.shared(options.models)
    small = Site.init(folder / "small", modality="face", models=models)
    badges, encoder = enrol(small, subjects), small.matcher().encoder
    # A copy, so that both sites hold the very same records of the real people.
    small.backup(folder / "backup", passphrase := secrets.token_hex())
    Site.restore(folder / "backup", folder / "large", passphrase)
    fill(large := Site(folder / "large"), options.records)
    trials = [Trial(small, badges), Trial(large, badges)]

    def encoded(file: Path) -> list[Sample]:
        try:
            return encode_file(encoder, file, enrolling=False)
        except UnusableSampleError:
            return []

    genuine = [(one.name, encoded(file)) for one in subjects for file in one.probes]
    photos = sorted(common.shared("data/faces/lfw/strangers").iterdir())[: options.strangers]
    strangers = [samples for samples in map(encoded, photos) if samples]
    holders = cycle(badges)
    impostors = [(name, one) for one in strangers for name in islice(holders, options.tries)]
    timed = [genuine[at] for at in np.random.default_rng(0).integers(len(genuine), size=TIMED)]
    rows = [
        [label, *(common.share(sum(map(one.admits, tries)), len(tries)) for one in trials)]
        for label, tries in (("Recognised", genuine), ("Strangers with a badge let in", impostors))
    ]
    for label, jobs in (
        ("Badge look-up", [one.look_up for one in trials]),
        ("Look-up, hashing and decision", [one.admits for one in trials]),
    ):
        rows.append([label, *(f"{ms:.2f} ms" for ms in common.median_milliseconds(jobs, timed))])
    print(f"{len(badges)} of {len(subjects)} people enrolled. The other records are synthetic.\n")
    common.print_table(["Records", *(f"{one.size:,}" for one in trials)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--people", type=int, help="default: all of LFW's")
    parser.add_argument("--strangers", type=int, help="default: all of LFW's")
    parser.add_argument("--tries", type=int, default=5, help="badges that each stranger tries")
    parser.add_argument("--models", default="models/sface", help="a folder under HUSHGATE_DATA")
    options = parser.parse_args()
    common.print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), options)


if __name__ == "__main__":
    main()

"""The audit's measurements. Nothing here reads a record or a key of the site."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import log2
from pathlib import Path

import nacl.utils
import numpy as np

from hushgate.credentials.badges import SECRET_BYTES
from hushgate.credentials.claims import SALT_BYTES, Secret, padded
from hushgate.crypto.keys import new_key
from hushgate.diagnostics.audit.custodies import GateTheft, gate_thefts, passphrase_seconds
from hushgate.diagnostics.audit.linking import LINE_UP, Linkage, Scores, linkage
from hushgate.diagnostics.audit.recovery import PairGuessing, Recovery, guess_pairs, recover
from hushgate.diagnostics.audit.stolen_key import KeyTheft, steal_keys
from hushgate.diagnostics.audit.stolen_store import (
    MAX_DIGESTS,
    Population,
    StoreTheft,
    steal_stores,
)
from hushgate.diagnostics.calibration import Cohort, Comparisons, encode_cohort
from hushgate.matching.matcher import Matcher
from hushgate.policy.threshold import fit
from hushgate.rcph import Anchor, Hasher, Scheme
from hushgate.rcph.bounds import equal_pairs
from hushgate.rcph.pairs import logits_of
from hushgate.records.modes import MODES, PIN, Mode, plain_mode
from hushgate.records.results import Skipped
from hushgate.support.arrays import Floats

DEFAULT_PEOPLE = 60
DEFAULT_EFFORT = 23
TARGETS = 3
MIN_EVENTS = 5
PINS = 10**6
PIN_TRIALS = 5
TIMED_HASHES = 512

Records = list[tuple[Anchor, Hasher]]


@dataclass(frozen=True)
class FalseAccept:
    threshold: int
    events: int
    rate: float  # per comparison
    extrapolated: bool


@dataclass(frozen=True)
class ModeFindings:
    mode: str
    false_accept: FalseAccept
    # The thief compares two sites' records.
    without_key: Linkage
    # The thief tests the person's own code against a line-up of records.
    with_key: Linkage
    # Of the thief's tries with the person's own code, the share that would have been let in.
    opened: float


@dataclass(frozen=True)
class Audit:
    modality: str
    preset: str
    people: int
    comparisons: int
    site_size: int
    skipped: tuple[Skipped, ...]
    subset_bits: int
    entropy: float
    is_entropy_a_floor: bool
    hash_seconds: float
    hashes_per_sample: int
    budget: int
    modes: tuple[ModeFindings, ...]
    # These attacks have the record's hashing key. The blind one lacks the key or the badge.
    recoveries: tuple[Recovery, ...]
    blind_recovery: Recovery
    pin_seconds: float
    pins_found: float
    # Format 1, then format 3. Empty if the scheme salts each record, so that none share digests.
    store_thefts: tuple[StoreTheft, ...]
    passphrase_seconds: float
    gate_thefts: tuple[GateTheft, ...]
    # For a scheme of pairs. `recoveries` and `entropy` are then those of its single minutiae.
    pair_guessing: PairGuessing | None
    # Real badge records, stolen with their key, and the controls.
    key_thefts: tuple[KeyTheft, ...]
    is_pan_private: bool

    @property
    def seconds_per_sample(self) -> float:
        return self.hashes_per_sample * self.hash_seconds

    @property
    def seconds_per_pin(self) -> float:
        return self.pin_seconds + self.seconds_per_sample

    @property
    def seconds_to_find_pin(self) -> float:
        return PINS / 2 * self.seconds_per_pin


def study(
    matcher: Matcher,
    folders: Sequence[Path],
    budget: int,
    progress: Callable[[str], None],
    *,
    is_pan_private: bool,
) -> Audit:
    progress("Encoding the samples")
    cohort = encode_cohort(matcher.encoder, folders, iter)
    # Argon2id changes what a hash costs and not what hits, so it is timed and left out.
    scheme, codes = replace(matcher.scheme, stretch_kib=0), cohort.enrolled
    progress("Stealing badge records with their key")
    key_thefts = steal_keys(matcher, codes)
    progress("Measuring false accepts")
    exact = Hasher(replace(scheme, digest_bytes=8), new_key())
    compared = Comparisons.of(Hasher(scheme, new_key()), cohort)
    strangers, size = compared.strangers(), matcher.searchable() or len(codes)
    fitted = fit(strangers, compared.genuine(), matcher.thresholds.calibration)
    modes = [plain_mode(can_search=scheme.most_indexed > 0)]
    modes += [one for one in MODES.values() if one.factor and one.is_for(matcher.modality)]
    findings = []
    for mode in modes:
        progress(f"Linking records: {mode.name}")
        # A thief chooses their probe, so they face the least threshold.
        needed = matcher.least_threshold(
            size if mode.is_searchable else 1, is_claim=not mode.is_searchable
        )
        events = sum(count >= needed for count in strangers)
        is_rare = events < MIN_EVENTS
        rate = fitted.stranger_rate(needed) if is_rare else events / len(strangers)
        accept = FalseAccept(needed, events, max(rate, 1e-15), is_rare)
        here, there = _enrol(scheme, mode, codes), _enrol(scheme, mode, codes)
        with_key, opened = key_thefts[0].linkage, key_thefts[0].opened
        if not mode.survives_theft:
            scores = _test_codes(codes, there)
            with_key, opened = linkage(scores), float((scores[:, 0] >= needed).mean())
        without_key = linkage(_compare_records(here, there))
        findings.append(ModeFindings(mode.name, accept, without_key, with_key, opened))
    progress("Recovering codes")
    hasher = Hasher(scheme, new_key())
    attacks = [*((hasher, target) for target in range(TARGETS)), (Hasher(scheme, new_key()), 0)]
    # Without its geometry, a code is hashed as single minutiae, as a small print's is.
    *recoveries, blind = (
        recover(theirs, hasher.anchor(logits_of(codes[at])), codes[at], _others(cohort, at), budget)
        for theirs, at in attacks
    )
    pair_guessing = guess_pairs(exact, codes, budget) if scheme.pairing else None
    entropy, is_floor = _entropy(exact, codes)
    pin_seconds, pins_found = _guess_pins(scheme, cohort)
    store_thefts: tuple[StoreTheft, ...] = ()
    if scheme.most_indexed:
        progress("Stealing a store without its key")
        people = Population.of(cohort, MAX_DIGESTS // scheme.most_stored)
        store_thefts = steal_stores(matcher, people)
    progress("Guessing passphrases")
    guess_seconds = passphrase_seconds()
    return Audit(
        modality=matcher.modality,
        preset=scheme.preset,
        people=len(codes),
        comparisons=len(strangers),
        site_size=size,
        skipped=cohort.skipped,
        subset_bits=scheme.subset_bits,
        entropy=entropy,
        is_entropy_a_floor=is_floor,
        hash_seconds=_hash_seconds(matcher.scheme, codes[0]),
        hashes_per_sample=len(hasher.probe(cohort.held_out[0][1]).digests),
        budget=budget,
        modes=tuple(findings),
        recoveries=tuple(recoveries),
        blind_recovery=blind,
        pin_seconds=pin_seconds,
        pins_found=pins_found,
        store_thefts=store_thefts,
        passphrase_seconds=guess_seconds,
        gate_thefts=gate_thefts(guess_seconds),
        pair_guessing=pair_guessing,
        key_thefts=key_thefts,
        is_pan_private=is_pan_private,
    )


def _others(cohort: Cohort, target: int) -> list[Floats]:
    return [code for owner, code in cohort.held_out if owner != target]


def _enrol(scheme: Scheme, mode: Mode, codes: list[Floats]) -> Records:
    """Make a throw-away site: each record, and its hasher."""
    key, records = new_key(), []
    for code in codes:
        secret = Secret(mode, nacl.utils.random(SECRET_BYTES) if mode.factor else b"")
        salt = nacl.utils.random(SALT_BYTES)
        own = Hasher(scheme, key if mode.is_searchable else secret.key(key, salt))
        anchor = own.anchor(code) if mode.is_searchable else padded(own.anchor(code), scheme)
        records.append((anchor, own))
    return records


def _compare_records(here: Records, there: Records) -> Scores:
    scores = np.zeros((len(here), min(LINE_UP, len(here))), np.int64)
    for person, step in np.ndindex(scores.shape):
        known, other = here[person][0].digests, there[(person + step) % len(here)][0].digests
        # A thief would use the number of digests too.
        scores[person, step] = len(np.intersect1d(known, other)) + (len(known) == len(other))
    return scores


def _test_codes(codes: list[Floats], records: Records) -> Scores:
    """The thief has each record's hasher, so a PIN counts as found."""
    scores = np.zeros((len(codes), min(LINE_UP, len(codes))), np.int64)
    for person, step in np.ndindex(scores.shape):
        anchor, hasher = records[(person + step) % len(codes)]
        probe = hasher.probe(codes[person])
        scores[person, step] = probe.count(probe.hits(anchor))
    return scores


def _entropy(hasher: Hasher, codes: list[Floats]) -> tuple[float, bool]:
    """Return -log2 of the chance that two people who store the same subset agree on it."""
    stored = [hasher.messages(code, hasher.scheme.stored_per_row) for code in codes]
    numbers = [np.ascontiguousarray(one[:, :4]).view("<u4").ravel() for one in stored]
    chances, collisions = (
        equal_pairs(np.concatenate(values)) - sum(map(equal_pairs, values))
        for values in (numbers, list(map(hasher.digests, stored)))
    )
    return log2(max(chances, 1) / max(collisions, 1)), collisions < MIN_EVENTS


def _hash_seconds(scheme: Scheme, code: Floats) -> float:
    hasher = Hasher(scheme, new_key())
    messages = hasher.select(code, enrolling=False).messages[:TIMED_HASHES]
    start = time.process_time()
    hasher.digests(messages)
    return (time.process_time() - start) / len(messages)


def _guess_pins(scheme: Scheme, cohort: Cohort) -> tuple[float, float]:
    """Time the stretching of one guess, and count how often a sample picks the right PIN."""
    key, salt, found, seconds = new_key(), nacl.utils.random(SALT_BYTES), [], []
    hashers = []
    for pin in range(PIN_TRIALS):
        start = time.process_time()
        hashers.append(Hasher(scheme, Secret(PIN, b"%06d" % pin).key(key, salt)))
        seconds.append(time.process_time() - start)
    for owner, code in dict(cohort.held_out).items():
        if owner is not None:
            anchor = hashers[0].anchor(cohort.enrolled[owner])
            right, *wrong = (len(hasher.probe(code).hits(anchor)) for hasher in hashers)
            found.append(right > max(wrong))
    return float(np.median(seconds)), float(np.mean(found))

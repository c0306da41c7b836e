"""Steals a throw-away store without its key, in each format, and tries the rebuilt codes."""

import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from hushgate.config.site import Settings
from hushgate.crypto.custody.key_files import erase
from hushgate.crypto.keys import SiteKey, new_key
from hushgate.diagnostics.calibration import Cohort, Gallery
from hushgate.matching.enrolment import PendingCredential, commit_credentials
from hushgate.matching.matcher import Matcher
from hushgate.rcph import Anchor, Probe, Scheme
from hushgate.rcph.digests import Digests
from hushgate.records.people import Consent
from hushgate.store import Store, index
from hushgate.store.database import PAGE_BYTES
from hushgate.support.arrays import Floats
from hushgate.support.clock import SYSTEM_CLOCK
from hushgate.support.formats import FORMAT, PLAIN_FORMAT

# With fewer known people, the regression can fail on a store that does leak.
ENOUGH_KNOWN = 250
PEOPLE_PER_TARGET = 5
# Bounds memory and disk: about 1,000 people with the everyday preset.
MAX_DIGESTS = 2**23
SHUFFLES = 5

# A word in more of the records than this is part of their layout, and not a digest.
COMMON_SHARE = 0.1

# As a multiple of a code's own variance. It was chosen on synthetic people.
RIDGE = 3

# Format 1, which the audit writes so that it has an unencrypted store to attack.
FORMAT_1_PAGE_BYTES = 1024
SLOTS = 122
MEAN_LOAD = 56
HEADER = f"""
PRAGMA page_size = {FORMAT_1_PAGE_BYTES}; PRAGMA application_id = {int.from_bytes(b"Hush")};
PRAGMA user_version = 1; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
"""
# Format 1 has the present tables, without these.
DROP_LATER = """
DROP TABLE badge_tags; DROP INDEX people_by_employee; ALTER TABLE people DROP COLUMN employee_tag
"""
COPIED = ("counters", "hashing_keys", "people", "credentials")


@dataclass(frozen=True)
class Rebuilt:
    """The regression's result. Shuffling which known person is which gives chance."""

    # How many rebuilt codes a search of everyone accepted as their target.
    accepted: int
    shuffled_accepted: float
    # The mean share of a target's bits that are right.
    bits_right: float
    shuffled_bits_right: float


@dataclass(frozen=True)
class StoreTheft:
    format: int
    known: int
    targets: int
    # Credentials that SQLite reads from the file. With none, the thief takes its raw words.
    rows_read: int
    repeated_words: int
    # None if a code is a set of rows in no order, as a finger's is.
    rebuilt: Rebuilt | None

    @property
    def is_exposed(self) -> bool:
        """True if the file is not sound ciphertext, however few people there were to show it."""
        return bool(self.rows_read or self.repeated_words)


@dataclass(frozen=True, eq=False)
class Population:
    """Codes, which are biometric data. The thief has one sample of each known person."""

    targets: list[Floats] = field(repr=False)
    known: list[Floats] = field(repr=False)
    samples: list[Floats] = field(repr=False)

    @classmethod
    def of(cls, cohort: Cohort, max_people: int) -> "Population":
        """The thief has a held-out sample, or the enrolled one of a person with a single file."""
        held_out = dict(cohort.held_out)
        pairs = [(code, held_out[at]) for at, code in enumerate(cohort.enrolled)]
        pairs += [(code, code) for owner, code in cohort.held_out if owner is None]
        enrolled, samples = map(list, zip(*pairs[:max_people], strict=True))
        targets = min(-(-len(enrolled) // PEOPLE_PER_TARGET), len(cohort.enrolled))
        return cls(enrolled[:targets], enrolled[targets:], samples[targets:])


@contextmanager
def throw_away_store(like: Matcher) -> Iterator[tuple[Path, Store, Matcher]]:
    """Yield a new store's file, the store and a matcher. Every file in its folder is erased."""
    with tempfile.TemporaryDirectory(prefix="hushgate-audit-") as name:
        key, path = SiteKey(new_key()), Path(name, "format-3.sqlite")
        settings = msgspec.structs.replace(like.settings, stranger_rate=like.stranger_rate)
        try:
            Store.create(path, key)
            with closing(Store(path, key)) as store:
                yield path, store, Matcher(settings, path.parent, store, Settings(format=1))
        finally:
            for file in path.parent.iterdir():
                erase(file)


def steal_stores(like: Matcher, people: Population) -> tuple[StoreTheft, StoreTheft]:
    """Enrol the people under the settings of `like`, and attack the store as formats 1 and 3.

    The thief is told whose record is whose, and where in the file each lies.
    """
    with throw_away_store(like) as (encrypted, store, matcher):
        plain = encrypted.with_name("format-1.sqlite")
        ids, places = _enrol(store, matcher, [*people.targets, *people.known])
        write_format_1(store, plain)
        return (
            _steal(PLAIN_FORMAT, plain.read_bytes(), places, people, matcher, ids),
            _steal(FORMAT, encrypted.read_bytes(), places, people, matcher, ids),
        )


def _enrol(
    store: Store, matcher: Matcher, codes: Sequence[Floats]
) -> tuple[list[str], list[slice]]:
    """Return each person's ID, and the part of the file that their record was written to."""
    consent, ids, ends = Consent(SYSTEM_CLOCK.whole_seconds()), [], []
    with store.many_changes(), store.transaction() as connection:
        ends.append(PAGE_BYTES * connection.pragma("page_count"))
        for number, code in enumerate(codes):
            pending = [PendingCredential(matcher, None, matcher.hasher.anchor(code), [])]
            person = commit_credentials(
                store, f"Person {number}", pending, consent, replace=False, allow_similar=True
            )
            ids.append(person.id)
            ends.append(PAGE_BYTES * connection.pragma("page_count"))
    # The first few records are followed by pages of the index, which are everyone's.
    size = int(np.diff(ends).min())
    return ids, [slice(start, start + size) for start in ends[:-1]]


def _steal(
    version: int,
    content: bytes,
    places: Sequence[slice],
    people: Population,
    matcher: Matcher,
    ids: Sequence[str],
) -> StoreTheft:
    rows, targets, rebuilt = digests_in_rows(content), len(people.targets), None
    if all(len(code) == 1 for code in (*people.targets, *people.samples)):
        records = rows or words_in_pages(content, places)
        counts = shared_counts(matcher.scheme, records[:targets], records[targets:])
        samples, random = np.vstack(people.samples), np.random.default_rng(0)
        orders = [samples, *(random.permutation(samples) for _ in range(SHUFFLES))]
        real, *shuffled = (_try(rebuild(counts, one), people, matcher, ids) for one in orders)
        accepted, bits_right = np.mean(shuffled, axis=0).tolist()
        rebuilt = Rebuilt(real[0], accepted, real[1], bits_right)
    repeats = repeated_words(content)
    return StoreTheft(version, len(people.known), targets, len(rows), repeats, rebuilt)


def _try(
    codes: Floats, people: Population, matcher: Matcher, ids: Sequence[str]
) -> tuple[int, float]:
    """Return how many of the codes pass for their targets, and the share of bits right."""
    accepted = sum(
        matcher.best_candidates([code[None]]) == [ids[at]] for at, code in enumerate(codes)
    )
    return accepted, float(np.mean((codes > 0) == (np.vstack(people.targets) > 0)))


def digests_in_rows(content: bytes) -> list[Digests]:
    """Return each credential's digests as 4-byte words, or nothing if SQLite cannot read them."""
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.deserialize(content)
            rows = connection.execute("SELECT digests FROM credentials ORDER BY id").fetchall()
        except sqlite3.DatabaseError:
            return []
    return [_distinct_words(blob) for (blob,) in rows]


def words_in_pages(content: bytes, places: Sequence[slice]) -> list[Digests]:
    """Return the 4-byte words at each record's place, whatever they mean.

    A cipher that gives equal words for equal digests hides nothing from the regression. Nor does
    one that uses the same key stream for every page: pages are full of zeros, so the commonest
    byte at each offset is that stream, and it is taken off first.
    """
    pages = np.frombuffer(content, np.uint8).reshape(-1, PAGE_BYTES)
    stream = np.array([np.bincount(column).argmax() for column in pages.T], np.uint8)
    stripped = (pages ^ stream).tobytes()
    records = [_distinct_words(stripped[place]) for place in places]
    words, holders = np.unique(np.concatenate(records), return_counts=True)
    common = words[holders > max(2, COMMON_SHARE * len(records))]
    return [np.setdiff1d(one, common, assume_unique=True) for one in records]


def repeated_words(content: bytes) -> int:
    """Count the 8-byte words that equal an earlier one. Sound ciphertext has none."""
    words = np.sort(np.frombuffer(content, "<u8", len(content) // 8))
    return int(np.count_nonzero(words[1:] == words[:-1]))


def _distinct_words(content: bytes) -> Digests:
    return np.unique(np.frombuffer(content, "<u4", len(content) // 4))


def shared_counts(
    scheme: Scheme, targets: Sequence[Digests], known: Sequence[Digests]
) -> NDArray[np.int64]:
    """Return how many digests each target's record shares with each known person's."""
    gallery = Gallery([Anchor(digests, 0) for digests in known])
    probes = (Probe(digests, np.zeros(len(digests), np.intp), scheme) for digests in targets)
    return np.array([gallery.counts(probe) for probe in probes])


def rebuild(counts: NDArray[np.int64], known: Floats) -> Floats:
    """Return a code for each row of `counts`, given a code of each known person.

    Records share digests in proportion to their likeness. The square root of a count rises with
    the product of the two codes, so ridge regression of the roots on the known codes gives the
    target's.
    """
    codes = known / known.std(axis=1, keepdims=True)
    mean = codes.mean(axis=0)
    codes, roots = codes - mean, np.sqrt(counts)
    gram = codes @ codes.T
    gram += (RIDGE * gram.diagonal().mean() + 1e-6) * np.eye(len(gram))
    found = (roots - roots.mean(axis=1, keepdims=True)) @ np.linalg.solve(gram, codes)
    # The counts give a direction from the mean. Its length is taken to be the usual one.
    found *= codes.std() / (found.std(axis=1, keepdims=True) + 1e-12)
    return np.asarray(mean + found, np.float32)


def write_format_1(store: Store, path: Path) -> None:
    """Copy the people and credentials of a store in which some are searchable."""
    with closing(sqlite3.connect(path)) as plain, store.transaction() as source:
        schema = source.execute("SELECT sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY rowid")
        plain.executescript(HEADER + "".join(f"{sql};" for (sql,) in schema) + DROP_LATER)
        for table in COPIED:
            columns = [row[1] for row in plain.execute(f"PRAGMA table_info({table})")]
            rows = source.execute(f"SELECT {', '.join(columns)} FROM {table}")
            plain.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)
        entries = np.concatenate(list(_entries(store)))
        buckets = -(-len(entries) // MEAN_LOAD)
        plain.execute("REPLACE INTO counters VALUES ('index buckets', ?)", (buckets,))
        plain.executemany("INSERT INTO index_pages VALUES (?, ?)", _index_pages(entries, buckets))
        plain.commit()


def _entries(store: Store) -> Iterator[index.Entries]:
    for credential_id in store.all_credential_ids():
        anchor = store.credential(credential_id)[1]
        yield index.entries_of(anchor.digests[: anchor.indexed], credential_id)


def _index_pages(entries: index.Entries, buckets: int) -> Iterator[tuple[int, bytes]]:
    homes = index.bucket_of(entries["prefix"], buckets)
    ends = np.cumsum(np.bincount(homes, minlength=buckets))
    for bucket, held in enumerate(np.split(entries.take(np.argsort(homes)), ends[:-1])):
        for link in range(len(held) // SLOTS + 1):
            slots = held[link * SLOTS :][:SLOTS].tobytes().ljust(SLOTS * entries.itemsize, b"\0")
            yield bucket << index.CHAIN_BITS | link, slots

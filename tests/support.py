"""Helpers that tests share."""

import io
import os
import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import numpy as np
import pytest
from PIL import Image

from hushgate.config.site import EncoderSettings, Settings
from hushgate.crypto.custody import Choice, read_key
from hushgate.crypto.custody.move import keep_new_key
from hushgate.crypto.custody.sealed import present_lock, unseal_key
from hushgate.crypto.keys import new_key
from hushgate.device.state import StateFile
from hushgate.encode.runtime import random_hyperplanes
from hushgate.events import database as log_database
from hushgate.matching.enrolment import PendingCredential, commit_credentials
from hushgate.matching.matcher import Matcher
from hushgate.records.people import Consent
from hushgate.store import Store
from hushgate.store import database as store_database
from hushgate.support.clock import Clock
from hushgate.support.files import write_private
from hushgate.support.formats import PLAIN_FORMAT
from hushgate.support.sqlite import file_format

REPOSITORY = Path(__file__).resolve().parents[1]
PACKAGE = REPOSITORY / "agent/hushgate"
DATA = Path(os.environ.get("HUSHGATE_DATA", REPOSITORY.parent / "shared")).resolve()
# Synthetic, like the demo's prints. The released formats' fixtures were enrolled from them.
FINGERS = REPOSITORY / "tests/fixtures/fingers"
FACE_PEOPLE = 4
NOW = datetime(2026, 1, 5, 9, 30, tzinfo=UTC)
FILE_FORMATS = {"store.sqlite": store_database.FORMAT, "events.sqlite": log_database.FORMAT}
HYPERPLANES = random_hyperplanes(128)


def shared(relative):
    if not (DATA / relative).exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"needs {relative} under HUSHGATE_DATA")
    return DATA / relative


def code(person, cosine=1.0, seed=0):
    """A synthetic code at an exact cosine from the numbered person's own."""
    own = np.random.default_rng(person).normal(size=128)
    own /= np.linalg.norm(own)
    other = np.random.default_rng([person, seed, 1]).normal(size=128)
    other -= own * (own @ other)
    mixed = cosine * own + np.sqrt(1 - cosine**2) * other / np.linalg.norm(other)
    return (mixed[None] @ HYPERPLANES).astype(np.float32)


def file_bytes(folder):
    """What a thief without the key sees."""
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def site_bytes(folder, key=None):
    """What someone with the key sees: every file, and what the encrypted ones decrypt to."""
    found = [file_bytes(folder)]
    for path in folder.rglob("*"):
        if path.name in FILE_FORMATS and file_format(path) != PLAIN_FORMAT:
            found.append(decrypted(path, key))
        elif path.name == "state.json":
            state = StateFile(path.parent, key or read_key(path.parent))
            version = msgspec.json.decode(path.read_bytes()).get("format", PLAIN_FORMAT)
            found.append(msgspec.json.encode(state.read_as(version) or state.read()))
    return b"".join(found)


def connect(path, key=None):
    """Open a site's store or log, in any format, to look into it or to tamper with it."""
    key = key or read_key(path.parent)
    connection = FILE_FORMATS[path.name].connect(path, key, file_format(path))
    connection.pragma("foreign_keys", False)
    return closing(connection)


def sql(path, statement, *values, key=None):
    with connect(path, key) as connection:
        return connection.execute(statement, values).fetchall()


def decrypted(path, key=None):
    """Every page of a store or a log, free ones too."""
    with connect(path, key) as connection:
        size = connection.pragma("page_size")
        starts = range(0, path.stat().st_size, size)
        return b"".join(connection.read("main", 0, start, size)[1] for start in starts)


def occurrences(needles, haystack):
    """How many of the 8-byte values occur in the bytes, at any alignment."""
    found = np.zeros(len(needles), bool)
    for start in range(8):
        words = np.sort(np.frombuffer(haystack, "<u8", (len(haystack) - start) // 8, start))
        found |= words[np.searchsorted(words, needles).clip(max=len(words) - 1)] == needles
    return int(found.sum())


def key_file(site):
    return present_lock(site).file


def copy_site(source, target):
    """Copy a site, and give the copy a key file of its own."""
    key = unseal_key(folder := shutil.copytree(source, target))
    keep_new_key(folder, key, Choice("state"), lambda code: None)
    return folder


class SyntheticSite:
    """The real hashing, store and search, fed with codes instead of samples."""

    def __init__(self, folder, preset="everyday"):
        self.folder = folder
        self.path = folder / "store.sqlite"
        self.store = Store(self.path, read_key(folder))
        pin = EncoderSettings("face", "synthetic", preset, 1, "")
        self.matcher = Matcher(pin, folder, self.store, Settings(format=2))

    @classmethod
    def create(cls, folder, preset="everyday"):
        folder.mkdir()
        write_private(folder / "site.key", new_key())
        Store.create(folder / "store.sqlite", read_key(folder))
        return cls(folder, preset)

    def enroll(self, name, logits, replace=False, allow_similar=False):
        anchor = self.matcher.hasher.anchor(logits)
        draft = PendingCredential(self.matcher, None, anchor, [{self.matcher: [logits]}])
        return commit_credentials(
            self.store, name, [draft], Consent(NOW), replace=replace, allow_similar=allow_similar
        )

    def best_candidates(self, logits):
        ids = self.matcher.best_candidates([logits])
        return sorted(self.store.person(one).name for one in ids)

    def names(self):
        return sorted(person.name for person in self.store.people())


def grey(path):
    return np.asarray(Image.open(path).convert("L"))


def saved(image, kind, **options):
    stream = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        stream, kind, **options
    )
    return stream.getvalue()


class ShiftedClock(Clock):
    """Runs in real time, and jumps when it is told to, so that no test has to wait."""

    def __init__(self):
        self._wall, self._elapsed = timedelta(0), 0.0

    def now(self):
        return super().now() + self._wall

    def monotonic(self):
        return super().monotonic() + self._elapsed

    def advance(self, seconds):
        self._wall += timedelta(seconds=seconds)
        self._elapsed += seconds

    def set_wall_clock_off(self, **amount):
        """As a wrong or a corrected clock would be: intervals do not notice."""
        self._wall = timedelta(**amount)

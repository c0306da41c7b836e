"""One pinned encoder with its hashing scheme and threshold, searching the store."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from importlib import resources
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from hushgate.bundle import check_bundle
from hushgate.capture_check import load_judge
from hushgate.claims import Claim, Secret, one_to_one
from hushgate.encode import MODALITIES, Encoder
from hushgate.encode.runtime import Floats
from hushgate.errors import SiteError
from hushgate.policy.threshold import Calibration, threshold
from hushgate.policy.winner import first_hit_leaders, quorum_leaders
from hushgate.rcph import SCHEMES, Hasher, Probe, Scheme, known_answers
from hushgate.settings import EncoderSettings, Settings
from hushgate.store import Person, Store
from hushgate.store.records import family
from hushgate.tabular import TableModel

# By person ID: for each of their credentials, the probe and the places in it that hit.
Hits = dict[str, list[tuple[Probe, NDArray[np.intp]]]]

# How many of the index's best candidates have their whole blob compared.
SHORTLIST = 16


class Matcher:
    def __init__(
        self, settings: EncoderSettings, folder: Path, store: Store, site: Settings
    ) -> None:
        self.settings = settings
        self.modality = settings.modality
        self.stranger_rate = settings.stranger_rate or site.stranger_rate
        self._site, self._folder = site, folder
        self._models = settings.model_folder(folder)
        self._store = store
        try:
            self.scheme = SCHEMES[settings.modality, settings.preset, settings.scheme_version]
        except KeyError:
            raise SiteError(
                "bad_settings",
                f"site.toml names an unknown scheme: modality {settings.modality!r}, preset "
                f"{settings.preset!r}, scheme_version {settings.scheme_version}.",
                "Undo the edit, or upgrade Hushgate.",
            ) from None
        self.key_id, self._key = max(store.hashing_keys().items())

    @cached_property
    def encoder(self) -> Encoder:
        return self._load_encoder()

    def follow(self, site: Settings) -> None:
        """Take up a changed calibration or capture check."""
        self._site = site
        self.settings = next(pin for pin in site.encoders if pin.hash == self.settings.hash)
        vars(self).pop("encoder", None)

    def check(self) -> None:
        """Read the models again and run them, and hash the known-answer vector."""
        self._load_encoder().check()
        expected = known_answers.ANSWERS[self.modality, self.scheme.preset, self.scheme.version]
        if known_answers.answer(self.scheme) != expected:
            raise SiteError(
                "self_test_failed", "Hashing gives a wrong known answer.", "Install Hushgate again."
            )

    def _load_encoder(self) -> Encoder:
        if self.settings.signed:
            check_bundle(self._models, self._site.signer)
        encoder = MODALITIES[self.modality].load(self._models)
        if encoder.hash != self.settings.hash:
            raise SiteError(
                "model_changed",
                f"The {self.modality} models in {self._models} are not the ones this site pinned.",
                f"Put the originals back, or name their folder with `hushgate init --modality "
                f"{self.modality} --models DIR`.",
            )
        if self.settings.capture_check is not None:
            model = TableModel(self._folder / self.settings.capture_check, self._site.signer)
            liveness = self._site.liveness_folder(self._folder)
            encoder.judge = load_judge(model, self.modality, liveness)
        return encoder

    @cached_property
    def hasher(self) -> Hasher:
        return Hasher(self.scheme, self._key, self.settings.hash.encode())

    def salted_hasher(self, secret: Secret, salt: bytes) -> Hasher:
        return Hasher(self.scheme, secret.key(self._key, salt), self.settings.hash.encode())

    def salted_threshold(self, comparisons: int) -> int:
        return threshold(one_to_one(self.scheme), self.calibration, comparisons, self.stranger_rate)

    def salted(self, claim: Claim) -> list[int]:
        """The claimed person's salted credentials that this claim could open."""
        held = self._store.credentials_of(claim.person).items()
        return [id_ for id_, one in held if one.family == self.family and claim.opens(one.mode)]

    def confirms(self, claim: Claim, codes: Sequence[Floats]) -> bool:
        with self._store.transaction():
            held = list(map(self._store.credential, self.salted(claim)))
        needed = self.salted_threshold(len(held) * len(codes))
        probes: dict[bytes, list[Probe]] = {}  # One enrolment's fingers share a salt.
        for credential, anchor in held:
            if credential.person_id != claim.person.id:
                continue
            if credential.salt not in probes:
                hasher = self.salted_hasher(claim.secret_for(credential.mode), credential.salt)
                probes[credential.salt] = list(map(hasher.probe, codes))
            if any(probe.count(probe.hits(anchor)) >= needed for probe in probes[credential.salt]):
                return True
        return False

    @property
    def calibration(self) -> Calibration:
        """The site's own, else the one shipped for this encoder, else a cautious guess."""
        shipped = _shipped_calibrations()[scheme_name(self.modality, self.scheme)]
        return self.settings.calibration or shipped.get(self.settings.hash, shipped["unknown"])

    def threshold(self, comparisons: int) -> int:
        return threshold(self.scheme, self.calibration, comparisons, self.stranger_rate)

    @property
    def family(self) -> str:
        """Names the credentials whose digests can be compared with this matcher's."""
        return family(self.settings.hash, self.scheme.preset, self.scheme.version, self.key_id)

    def searchable(self) -> int:
        return self._store.families().get(self.family, 0)

    def leaders(self, probes: Sequence[Probe], claimed: Person | None = None) -> list[str]:
        """IDs of the people who match best. Exactly one is a match."""
        if not probes:
            return []
        with self._store.transaction():
            hits = self._hits(probes, claimed)
            if self.scheme.first_hit:
                return first_hit_leaders(
                    {
                        person: np.concatenate([at for _, at in found])
                        for person, found in hits.items()
                    }
                )
            return quorum_leaders(_best_counts(hits), self._threshold_for(probes, claimed))

    def everyone_matching(self, probe: Probe) -> set[str]:
        with self._store.transaction():
            # An encoder with a looser rate of its own would call too many newcomers duplicates.
            rate = self._site.stranger_rate
            strict = threshold(self.scheme, self.calibration, self.searchable(), rate)
            sure = min(strict, self.scheme.most_stored // 4)
            needed = max(self._threshold_for([probe], None), sure)
            counts = _best_counts(self._hits([probe], None))
        return {person for person, count in counts.items() if count >= needed}

    def _threshold_for(self, probes: Sequence[Probe], claimed: Person | None) -> int:
        searched = 1 if claimed else self.searchable()
        return self.threshold(searched * len(probes))

    def _hits(self, probes: Sequence[Probe], claimed: Person | None) -> Hits:
        hits: Hits = defaultdict(list)
        for probe in probes:
            ids = self._store.credentials_of(claimed) if claimed else self._shortlist(probe)
            for credential, anchor in map(self._store.credential, ids):
                is_wanted = not claimed or credential.person_id == claimed.id
                if is_wanted and (credential.family, credential.mode) == (self.family, "walk-up"):
                    hits[credential.person_id].append((probe, probe.hits(anchor)))
        return hits

    def _shortlist(self, probe: Probe) -> Iterable[int]:
        """The index sees only the surest digests, so it nominates and never decides."""
        credentials = self._store.find(probe.digests[: self.scheme.lookups])[1]
        ids, counts = np.unique(credentials, return_counts=True)
        best = ids[np.argsort(-counts, kind="stable")]
        return map(int, best if self.scheme.first_hit else best[:SHORTLIST])


def _best_counts(hits: Hits) -> dict[str, int]:
    return {person: max(probe.count(at) for probe, at in found) for person, found in hits.items()}


def scheme_name(modality: str, scheme: Scheme) -> str:
    return f"{modality}/{scheme.preset}/{scheme.version}"


def cautious_calibration(modality: str, scheme: Scheme) -> Calibration:
    return _shipped_calibrations()[scheme_name(modality, scheme)]["unknown"]


@cache
def _shipped_calibrations() -> dict[str, dict[str, Calibration]]:
    content = resources.files("hushgate").joinpath("calibrations.json").read_bytes()
    return msgspec.json.decode(content, type=dict[str, dict[str, Calibration]])

"""The one place that says how many hits a probe needs, and what rates to expect of that."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from statistics import NormalDist

import msgspec
import numpy as np
from msgspec import UNSET

from hushgate.policy.populations import CAUTIOUS_GUESS, GUESS_WEIGHT, Populations, Trial, Vectors
from hushgate.policy.threshold import Calibration, threshold_at
from hushgate.rcph import CODE_BITS, Scheme
from hushgate.support.arrays import Floats

SHIPPED_CALIBRATIONS = Path(__file__).with_name("calibrations.json")
# Holds `<encoder hash>.json` for each face encoder that was measured.
SHIPPED_POPULATIONS = Path(__file__).with_name("populations")
HIT_CURVES = SHIPPED_POPULATIONS / "hit_curves.json"
# Wide enough for a normal tail. A cosine beyond the curves' range counts as its end.
COSINES = np.linspace(-0.5, 1.5, 201)
CURVE_RANGE = (0.0, 0.9)


@dataclass(frozen=True)
class Thresholds:
    """Thresholds for one encoder under one scheme. `aimed` is the rate for one comparison."""

    modality: str
    scheme: Scheme
    encoder_hash: str
    # The site's own. It cannot lower what the shipped populations ask of a probe.
    own: Calibration | None = None

    @property
    def calibration(self) -> Calibration:
        """The site's own, else the one shipped for this encoder, else a cautious guess."""
        return self.own or shipped_calibration(self.modality, self.scheme, self.encoder_hash)

    @property
    def is_by_probe(self) -> bool:
        return scheme_name(self.modality, self.scheme) in _hit_curves()

    @cached_property
    def populations(self) -> list[Populations]:
        """Those that are shipped, then the site's own."""
        found = shipped_populations(self.encoder_hash), self.calibration.populations
        return [one for one in found if isinstance(one, Populations) and self.is_by_probe]

    @property
    def trials(self) -> list[Trial]:
        name = scheme_name(self.modality, self.scheme)
        return [one.trials[name] for one in self.populations if name in one.trials]

    @property
    def is_calibrated(self) -> bool:
        return bool(self.trials) if self.is_by_probe else self.calibration.comparisons > 0

    def floor(self, aimed: float) -> int:
        """Return what every probe needs, whoever it shows."""
        return threshold_at(self.scheme, self.calibration, aimed)

    def needed(self, code: Floats, aimed: float) -> int:
        """Return the hits that a stranger of this probe's kind reaches with chance `aimed`."""
        return self.for_probe(code)(aimed)

    def for_probe(self, code: Floats) -> Callable[[float], int]:
        if not self.is_by_probe:
            return self.floor
        kinds = [
            kind for one in self.populations for kind in one.strangers(direction(code, one.width))
        ]
        own = self.calibration.populations
        trust = 0.0 if own is UNSET else own.people / (own.people + GUESS_WEIGHT)
        if shipped_populations(self.encoder_hash):
            trust = 1.0
        reaching = _reaching(scheme_name(self.modality, self.scheme))

        def needed(aimed: float) -> int:
            bar = np.array([1, -NormalDist().inv_cdf(aimed)])
            worst = np.array(kinds)[np.argmax(kinds @ bar)] if kinds else np.array(CAUTIOUS_GUESS)
            if worst @ bar < CAUTIOUS_GUESS @ bar:
                worst = trust * worst + (1 - trust) * np.array(CAUTIOUS_GUESS)
            weights = np.exp(-(((COSINES - worst[0]) / worst[1]) ** 2) / 2)
            allowed = aimed * weights.sum()
            least = bisect_left(reaching, True, key=lambda chances: chances @ weights <= allowed)
            return max(least, self.floor(aimed))

        return needed


def direction(code: Floats, width: int) -> Vectors:
    """Return the unit embedding that a face's code was projected from, or the code's own."""
    from hushgate.encode.runtime import random_hyperplanes

    vector = code[0] if width == CODE_BITS else random_hyperplanes(width) @ code[0]
    return np.asarray(vector / np.linalg.norm(vector))


def agreement(cosines: Vectors) -> Vectors:
    """Return the logarithm of the share of bits on which codes at these cosines agree."""
    return np.asarray(np.log(1 - np.arccos(cosines) / np.pi))


def scheme_name(modality: str, scheme: Scheme) -> str:
    return f"{modality}/{scheme.preset}/{scheme.version}"


def shipped_calibration(
    modality: str, scheme: Scheme, encoder_hash: str = "unknown"
) -> Calibration:
    """Return the calibration shipped for this encoder, or else a cautious guess."""
    shipped = _shipped_calibrations()[scheme_name(modality, scheme)]
    return shipped.get(encoder_hash, shipped["unknown"])


@cache
def shipped_populations(encoder_hash: str) -> Populations | None:
    # The hash comes from site.toml, so it is never made into a path.
    files = (one for one in SHIPPED_POPULATIONS.iterdir() if one.stem == encoder_hash)
    file = next((one for one in files if one != HIT_CURVES), None)
    return msgspec.json.decode(file.read_bytes(), type=Populations) if file else None


@cache
def _shipped_calibrations() -> dict[str, dict[str, Calibration]]:
    content = SHIPPED_CALIBRATIONS.read_bytes()
    return msgspec.json.decode(content, type=dict[str, dict[str, Calibration]])


@cache
def _hit_curves() -> dict[str, list[float]]:
    """By scheme, the polynomial from `agreement` to the logarithm of the mean hit count."""
    return msgspec.json.decode(HIT_CURVES.read_bytes(), type=dict[str, list[float]])


@cache
def _reaching(scheme: str) -> Vectors:
    """Return the chance of each hit count or more, at each of `COSINES`. Counts are Poisson."""
    log_means = np.polyval(_hit_curves()[scheme], agreement(COSINES.clip(*CURVE_RANGE)))
    most = np.exp(log_means.max())
    hits = np.arange(int(most + 10 * np.sqrt(most)))
    log_factorials = np.log(hits.clip(1)).cumsum()
    exactly = np.exp(np.outer(hits, log_means) - np.exp(log_means) - log_factorials[:, None])
    return np.ascontiguousarray(exactly[::-1].cumsum(axis=0)[::-1])

"""What every encoder provides: a sample becomes rows of 1024 logits."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from hushgate.capture import Frame
from hushgate.rcph import CODE_BITS
from hushgate.support.arrays import Floats

if TYPE_CHECKING:
    from hushgate.encode.face.liveness import Liveness

# Named numbers that describe a capture, and not who is in it.
Measurements = dict[str, float]

LIVENESS = "liveness"


@dataclass(frozen=True)
class QualityCheck:
    """Stands in for an encoder's fixed quality thresholds. It never changes a code."""

    # Raises UnusableSampleError for a capture that is not good enough.
    decide: Callable[[Measurements], None]
    # If given, a face's measurements include its score.
    liveness: "Liveness | None" = None


@dataclass(frozen=True, eq=False)
class Sample:
    """One frame's features, a row each. This is biometric data and must stay in memory."""

    features: Floats = field(repr=False)
    # The same frame under the site's earlier encoders, by their hashes.
    earlier: Mapping[str, "Sample"] = field(default_factory=dict, repr=False)
    source: str = field(default="", repr=False)  # The file that it came from, for messages.


def encoder_hash(pipeline: str, graphs: Sequence[bytes], *settings: object) -> str:
    return combined_hash(pipeline, [hashlib.sha256(one).hexdigest() for one in graphs], *settings)


def combined_hash(pipeline: str, graph_hashes: Sequence[str], *settings: object) -> str:
    return hashlib.sha256(json.dumps([pipeline, *graph_hashes, *settings]).encode()).hexdigest()


class FrameEncoder(Protocol):
    def encode(self, frame: Frame, *, enrolling: bool) -> Sample:
        """Encode a frame. Raises UnusableSampleError, with advice, if it is not good enough."""


class Encoder(FrameEncoder, Protocol):
    """Unless an encoder says otherwise, all of a presentation's samples make one code."""

    # Covers the models and everything else that a code depends on.
    hash: str
    quality_check: QualityCheck | None = None

    def separate(self, samples: Sequence[Sample], named: int) -> list[list[Sample]]:
        """Split samples that are said to show `named` fingers by finger. Some may be left out."""
        return [list(samples)]

    def group(self, samples: Sequence[Sample]) -> list[list[Sample]]:
        """Split one face's or finger's samples into groups that each make a credential."""
        return [list(samples)]

    def enrolment_code(self, samples: Sequence[Sample]) -> Floats:
        """Return the logits to store. Raises UnusableSampleError if the samples do not agree."""

    def probe_codes(self, samples: Sequence[Sample]) -> list[Floats]:
        """Return the logits to search with. Each code counts as one more attempt."""
        return [self.enrolment_code(samples)]

    def embedding_width(self) -> int:
        """Return the width of what a code is a fixed projection of, or else the code's own."""
        return CODE_BITS

    def check(self) -> None:
        """Run the models once. Raises SiteError if they do not work."""

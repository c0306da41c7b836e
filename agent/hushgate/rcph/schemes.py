"""The hashing schemes. Stored digests depend on them: add a version, never edit one."""

from dataclasses import dataclass, replace

CODE_BITS = 1024


@dataclass(frozen=True)
class PairBudget:
    messages: int  # in all
    ranks: int  # How many of a minutia's surest words may be used.
    # With fewer pairs an impression than this, `singles` of the messages are of single minutiae.
    few_pairs: int
    singles: int


@dataclass(frozen=True)
class PairGeometry:
    # In ridge periods. Nearer minutiae see the same skin, and farther ones are stretched too much.
    nearest: float
    farthest: float
    distance_step: float  # of its logarithm
    angle_bins: int
    distance_cost: float  # for each unit of its logarithm
    # For each unit of the logarithm of a word's rank. A pair's words tend to hit or miss together,
    # so a further word is worth less than another pair.
    rank_cost: float


@dataclass(frozen=True)
class Pairing:
    """How a finger scheme hashes pairs of minutiae. The scheme's own subsets hash single ones."""

    word_bits: int
    pool_size: int
    stored: PairBudget
    probed: PairBudget
    geometry: PairGeometry


@dataclass(frozen=True)
class Scheme:
    preset: str
    version: int
    subset_bits: int  # k
    pool_size: int  # M, or the paper's m
    stored_per_row: int  # s
    probed_per_row: int  # t
    most_stored: int
    most_indexed: int
    digest_bytes: int
    # The search fields below can be tuned without enrolling anyone again.
    lookups: int
    most_hits_per_row: int
    least_threshold: int
    # A smaller site is treated as this large, which bounds the false match rate. Faces need more,
    # because a small site's visitors are often relatives of its people.
    least_comparisons: int = 50
    # Algorithm 1: independent subsets, all hashed, and the first hit wins.
    first_hit: bool = False
    # Each digest costs one pass of Argon2id over this much memory.
    stretch_kib: int = 0
    # If it is set, look-ups start here in a small site, and grow to `lookups` with its size.
    least_lookups: int = 0
    # A claim is one comparison. Counting it as ten aims at 1 false match in 20,000 by default.
    claim_comparisons: int = 10
    pairing: Pairing | None = None


def paper_scheme(subset_bits: int, subsets: int) -> Scheme:
    """Return Algorithm 1 with floor(pn) = `subset_bits` and m = `subsets`."""
    return Scheme(
        preset="paper",
        version=1,
        subset_bits=subset_bits,
        pool_size=subsets,
        stored_per_row=subsets,
        probed_per_row=subsets,
        most_stored=subsets,
        most_indexed=subsets,
        digest_bytes=8,
        lookups=subsets,
        most_hits_per_row=subsets,
        least_threshold=1,
        first_hit=True,
    )


_FACE_EVERYDAY = Scheme(
    preset="everyday",
    version=1,
    subset_bits=14,
    pool_size=65536,
    stored_per_row=8192,
    probed_per_row=8192,
    most_stored=8192,
    most_indexed=2048,
    digest_bytes=4,
    lookups=1024,
    most_hits_per_row=8192,
    least_threshold=8,
)

# Short subsets give hundreds of hits near the threshold, and so little counting noise.
_FACE_EVERYDAY_2 = Scheme(
    preset="everyday",
    version=2,
    subset_bits=6,
    pool_size=32768,
    stored_per_row=2560,
    probed_per_row=5120,
    most_stored=2560,
    most_indexed=440,
    digest_bytes=4,
    lookups=1024,
    most_hits_per_row=2560,
    least_threshold=48,
    least_lookups=256,
    claim_comparisons=25,
)

_FINGER_EVERYDAY = Scheme(
    preset="everyday",
    version=1,
    subset_bits=48,
    pool_size=4096,
    stored_per_row=64,
    probed_per_row=96,
    most_stored=6144,
    most_indexed=2560,
    digest_bytes=4,
    lookups=2304,
    most_hits_per_row=2,
    least_threshold=3,
    least_comparisons=25,
)

# Nothing is indexed: each person has their own salt, so a name must be claimed.
_FACE_STRICT = Scheme(
    preset="strict",
    version=1,
    subset_bits=28,
    pool_size=262144,
    stored_per_row=8192,
    probed_per_row=4096,
    most_stored=8192,
    most_indexed=0,
    digest_bytes=8,
    lookups=0,
    most_hits_per_row=8192,
    least_threshold=1,
    stretch_kib=192,
)

_FINGER_STRICT = replace(
    _FINGER_EVERYDAY, preset="strict", most_indexed=0, lookups=0, digest_bytes=8, stretch_kib=192
)

_COARSE_PAIRS = PairGeometry(
    nearest=5, farthest=20, distance_step=0.17, angle_bins=18, distance_cost=1.5, rank_cost=0.5
)

_FINGER_EVERYDAY_2 = replace(
    _FINGER_EVERYDAY,
    version=2,
    most_stored=4096,
    most_indexed=928,
    lookups=16384,
    # Strangers' small prints reach four hits more often than the fitted tail says.
    least_threshold=5,
    least_lookups=1024,
    pairing=Pairing(
        word_bits=17,
        pool_size=128,
        stored=PairBudget(messages=4096, ranks=8, few_pairs=200, singles=2048),
        probed=PairBudget(messages=16384, ranks=16, few_pairs=350, singles=2304),
        geometry=_COARSE_PAIRS,
    ),
)

# Chosen for accuracy alone, since a badge supplies the strength. Short words survive a poor print,
# and finer geometry keeps strangers out. Only a code with no pair at all has single minutiae.
_FINGER_EVERYDAY_3 = replace(
    _FINGER_EVERYDAY_2,
    version=3,
    most_stored=12288,
    most_indexed=2048,
    most_hits_per_row=4,
    # Real strangers' small prints score a little higher than the calibration's mirrored ones.
    least_threshold=26,
    pairing=Pairing(
        word_bits=5,
        pool_size=128,
        stored=PairBudget(messages=12288, ranks=8, few_pairs=1, singles=64),
        probed=PairBudget(messages=16384, ranks=16, few_pairs=1, singles=2304),
        geometry=PairGeometry(
            nearest=3,
            farthest=24,
            distance_step=0.13,
            angle_bins=30,
            distance_cost=0.5,
            rank_cost=1,
        ),
    ),
)

_FINGER_STRICT_2 = replace(
    _FINGER_STRICT,
    version=2,
    most_stored=8192,
    least_threshold=2,
    most_hits_per_row=1,
    stretch_kib=16,
    pairing=Pairing(
        word_bits=25,
        pool_size=128,
        stored=PairBudget(messages=8192, ranks=10, few_pairs=200, singles=4096),
        probed=PairBudget(messages=16384, ranks=16, few_pairs=350, singles=2304),
        geometry=_COARSE_PAIRS,
    ),
)

_IMAGE_EVERYDAY = Scheme(
    preset="everyday",
    version=1,
    subset_bits=40,
    pool_size=65536,
    stored_per_row=8192,
    probed_per_row=32768,
    most_stored=8192,
    most_indexed=2048,
    digest_bytes=8,
    lookups=4096,
    most_hits_per_row=8192,
    least_threshold=1,
    least_comparisons=5,
)

SCHEMES: dict[tuple[str, str, int], Scheme] = {
    (modality, scheme.preset, scheme.version): scheme
    for modality, scheme in [
        ("face", _FACE_EVERYDAY),
        ("face", _FACE_EVERYDAY_2),
        ("face", paper_scheme(subset_bits=38, subsets=100_000)),
        ("face", _FACE_STRICT),
        ("finger", _FINGER_EVERYDAY),
        ("finger", _FINGER_STRICT),
        ("finger", _FINGER_EVERYDAY_2),
        ("finger", _FINGER_STRICT_2),
        ("finger", _FINGER_EVERYDAY_3),
        ("image", _IMAGE_EVERYDAY),
        ("image", paper_scheme(subset_bits=102, subsets=10_000)),
    ]
}

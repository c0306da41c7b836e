"""The audit's shared-digest regression on LFW, as the thief knows more of the enrolled people.

The targets enrol three photos. Each known person enrols one, and the thief has that same photo.
"""

import argparse
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from benchmarks import common
from benchmarks.faces import lfw
from hushgate import Site, UnusableSampleError
from hushgate.diagnostics.audit.custodies import passphrase_seconds
from hushgate.diagnostics.audit.stolen_store import Population, StoreTheft, steal_stores
from hushgate.encode import Encoder
from hushgate.encode.sampling import encode_file
from hushgate.support.arrays import Floats

KNOWN = (50, 250, 500)
HEADER = (
    *("Known people", "Format", "Rows read", "Repeated words"),
    *("Accepted", "By chance", "Bits right", "By chance"),
)


def codes(encoder: Encoder, people: Iterable[list[Path]]) -> Iterator[Floats]:
    for photos in people:
        with suppress(UnusableSampleError):
            samples = [encode_file(encoder, photo, enrolling=False)[0] for photo in photos]
            yield encoder.enrolment_code(samples)


def row(theft: StoreTheft) -> list[object]:
    assert theft.rebuilt
    return [
        *(theft.known, theft.format, theft.rows_read, f"{theft.repeated_words:,}"),
        f"{theft.rebuilt.accepted} of {theft.targets}",
        f"{theft.rebuilt.shuffled_accepted:.1f}",
        f"{theft.rebuilt.bits_right:.1%}",
        f"{theft.rebuilt.shuffled_bits_right:.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--known", type=int, nargs="+", default=KNOWN, metavar="PEOPLE")
    parser.add_argument("--models", type=Path, metavar="DIR", help="a face model folder")
    options = parser.parse_args()
    common.print_machine()
    protocol, models = lfw(), options.models or common.shared("models/sface")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Site.init(Path(scratch) / "site", modality="face", walk_up=True, models=models) as site,
    ):
        matcher = site.matcher()
        targets = list(codes(matcher.encoder, protocol.enrol.values()))
        singles = codes(matcher.encoder, ([photo] for photo in protocol.strangers))
        known = list(islice(singles, max(options.known)))
        groups = (Population(targets, known[:size], known[:size]) for size in options.known)
        rows = [row(theft) for people in groups for theft in steal_stores(matcher, people)]
    common.print_table(HEADER, rows)
    print(f"One guess at a passphrase takes {passphrase_seconds():.2f} s of CPU time.")


if __name__ == "__main__":
    main()

"""Reads a presentation's sources and encodes the usable frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from io import BytesIO
from itertools import islice

import numpy as np

from hushgate.capture import Frame, Source, describe, expand, is_folder, read_frames
from hushgate.capture.frames import open_file
from hushgate.encode.base import FrameEncoder, Sample
from hushgate.errors import UnusableSampleError, UsageError
from hushgate.records.results import Skipped
from hushgate.support import limits

# A poor picture among good ones is left out. These faults, in a file that the user named, mean
# that the request is not what they think it is.
MISTAKES = frozenset({"unreadable", "too_large", "several_faces"})
# Shrinking a large photo can cause these, so it is then read again with more of its pixels.
TOO_FEW_PIXELS = frozenset({"no_face", "too_small", "blurred"})


@dataclass
class Presentation:
    samples: list[Sample] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def present(
    encoder: FrameEncoder, sources: Sequence[Source], *, enrolling: bool, dpi: float | None = None
) -> Presentation:
    """Encode the sources' usable frames. Raises UnusableSampleError if there are none."""
    lowest, highest = limits.FINGER_DPI
    if dpi is not None and not lowest <= dpi <= highest:
        problem = f"The resolution must be {lowest} to {highest} dpi."
        raise UsageError("bad_dpi", problem, "Leave it out to have it measured.")
    named = ((file, not is_folder(source)) for source in sources for file in expand([source]))
    files = list(islice(named, limits.FILES_PER_PRESENTATION + 1))
    if len(files) > limits.FILES_PER_PRESENTATION:
        raise UnusableSampleError(
            "too_large",
            f"One presentation has at most {limits.FILES_PER_PRESENTATION} files.",
            "Choose a few, or enrol and verify each person apart.",
        )
    if not files:
        raise UnusableSampleError("unreadable", "The folder has no files.", "Check the path.")
    presentation = Presentation()
    errors = []
    for file, was_named in files:
        try:
            samples = encode_file(encoder, file, enrolling=enrolling, dpi=dpi)
            source = "" if isinstance(file, bytes | np.ndarray) else describe(file)
            presentation.samples += [replace(one, source=source) for one in samples]
        except UnusableSampleError as error:
            presentation.skipped.append(Skipped(describe(file), error.reason, str(error)))
            prefix = f"{describe(file)}: " if len(files) > 1 or not was_named else ""
            errors.append(UnusableSampleError(error.reason, prefix + error.problem, error.hint))
            if was_named and error.reason in MISTAKES:
                raise errors[-1] from None
    if not presentation.samples:
        # Advice about a picture helps more than the news that a stray file is not one.
        raise min(errors, key=lambda error: error.reason == "unreadable")
    step = -(-len(presentation.samples) // limits.FILES_PER_PRESENTATION)
    presentation.samples = presentation.samples[::step]
    return presentation


def encode_file(
    encoder: FrameEncoder, file: Source, *, enrolling: bool, dpi: float | None = None
) -> list[Sample]:
    """Encode a file's usable frames. If it has none, raise its commonest fault."""
    samples: list[Sample] = []
    faults: dict[str, list[tuple[str, str]]] = {}

    def frames() -> Iterator[Frame]:
        yield from read_frames(file, dpi)
        if not samples and faults.keys() <= TOO_FEW_PIXELS and (frame := _in_detail(file, dpi)):
            faults.clear()
            yield frame

    for frame in frames():
        try:
            samples.append(encoder.encode(frame, enrolling=enrolling))
        except UnusableSampleError as error:
            # Only the words are kept: the error's traceback would keep the frame alive.
            faults.setdefault(error.reason, []).append((error.problem, error.hint))
    if not samples:
        reason = max(faults, key=lambda reason: len(faults[reason]))
        raise UnusableSampleError(reason, *faults[reason][0])
    return samples


def _in_detail(file: Source, dpi: float | None) -> Frame | None:
    """Return a photo that was shrunk for reading, at twice that size or more."""
    from hushgate.capture.images import WORKING_SIDE, decode_image, was_shrunk

    if isinstance(file, np.ndarray):
        return None
    with BytesIO(file) if isinstance(file, bytes) else open_file(file) as stream:
        if not was_shrunk(stream):
            return None
        stream.seek(0)
        pixels, scale = decode_image(stream, 2 * WORKING_SIDE)
    return Frame(pixels, dpi and dpi * scale)

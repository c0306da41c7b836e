"""A capture check that a site trains itself: the table to train on, and the trained model."""

import csv
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from hushgate.capture import describe, expand
from hushgate.encode import MODALITIES, Encoder
from hushgate.encode.base import LIVENESS, Measurements, QualityCheck
from hushgate.encode.face.liveness import Liveness
from hushgate.encode.sampling import encode_file
from hushgate.errors import SiteError, UnusableSampleError, UsageError
from hushgate.records.results import Skipped
from hushgate.support.files import replacing
from hushgate.tabular.model import TableModel

TARGET = "capture"
BAD, GOOD = "bad", "good"


@dataclass(frozen=True)
class CaptureTable:
    good: int
    bad: int
    skipped: tuple[Skipped, ...]


def write_table(
    encoder: Encoder,
    liveness: Liveness | None,
    good: Iterable[Path],
    bad: Iterable[Path],
    out: Path,
) -> CaptureTable:
    """Write the table to train on. Nothing else may use `encoder`, whose check is replaced."""
    rows: list[list[str]] = []
    counts, skipped = [], []
    measured: list[Measurements] = []
    encoder.quality_check = QualityCheck(measured.append, liveness)
    for verdict, sources in ((GOOD, good), (BAD, bad)):
        measured.clear()
        for file in expand(sources):
            try:
                encode_file(encoder, file, enrolling=False)
            except UnusableSampleError as error:
                skipped.append(Skipped(describe(file), error.reason, str(error)))
        if not measured:
            problem = f"None of the {verdict} captures could be measured."
            raise UnusableSampleError("too_few_samples", problem, "Each must show its subject.")
        rows += [[*(f"{value:.3g}" for value in one.values()), verdict] for one in measured]
        counts.append(len(measured))
    with replacing(out) as draft, draft.open("w", newline="") as stream:
        # Sorted, so that a row's place does not point back to a file.
        csv.writer(stream).writerows([[*measured[0], TARGET], *sorted(rows)])
    return CaptureTable(counts[0], counts[1], tuple(skipped))


def load_quality_check(
    model: TableModel, modality: str, load_liveness: Callable[[], Liveness | None]
) -> QualityCheck:
    names = {column.name for column in model.schema.columns}
    if model.schema.classes != (BAD, GOOD) or not names <= {*MODALITIES[modality].measurements()}:
        raise SiteError(
            "bad_model",
            f"That bundle is not a capture check for {modality}.",
            "Train it on a table from `hushgate capture-check table`.",
        )
    liveness = load_liveness() if LIVENESS in names else None
    if LIVENESS in names and liveness is None:
        problem = "That capture check was trained with liveness scores."
        raise SiteError("bad_settings", problem, "Add liveness models with `hushgate init`.")

    def decide(measurements: Measurements) -> None:
        if model.score([measurements])[0].label != GOOD:
            raise UnusableSampleError(
                "poor_capture", "This site's capture check refuses the picture.", "Take it again."
            )

    return QualityCheck(decide, liveness)


def check_is_measured(modality: str) -> None:
    if not MODALITIES[modality].measurements():
        raise UsageError("bad_modality", f"There is no capture check for {modality}.")

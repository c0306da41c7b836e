"""The tensor-network paper's attack figure, on Mexico's COVID-19 line list."""

import csv
import io
import sys
import time
import zipfile
from pathlib import Path

import numpy as np

from benchmarks.common import print_machine, shared
from hushgate_trainer.cli import main as hushgate_train

CONFIRMED = "1"
NO_DATE = "9999-99-99"
# The paper's MPS: bond 2, a site for each column, and 20 epochs of 1,000 rows.
AS_IN_THE_PAPER = ["--bond", "2", "--pieces", "1", "--steps", "200"]


def write_table(path: Path) -> None:
    """Every confirmed case who died, and as many who did not."""
    with zipfile.ZipFile(shared("data/tabular/mexico_datos_abiertos.zip")) as archive:
        text = archive.read(archive.namelist()[0]).decode("latin-1")
    cases = [
        {
            "parity": ("even", "odd")[int(row["FECHA_INGRESO"][-2:]) % 2],
            "hospitalised": row["TIPO_PACIENTE"] == "2",
            "age": row["EDAD"],
            "sex": row["SEXO"],
            "pneumonia": row["NEUMONIA"] == "1",
            "died": row["FECHA_DEF"] != NO_DATE,
        }
        for row in csv.DictReader(io.StringIO(text))
        if row["RESULTADO"] == CONFIRMED
    ]
    died, lived = ([one for one in cases if one["died"] == fate] for fate in (True, False))
    chosen = np.random.default_rng(0).choice(len(lived), len(died), replace=False)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(cases[0]))
        writer.writeheader()
        writer.writerows(died + [lived[place] for place in chosen])


def main(folder: Path) -> None:
    print_machine()
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / "cases.csv")
    table = [str(folder / "cases.csv"), "--target", "died", "--out"]
    hushgate_train(["mps", *table, str(folder / "mps")], standalone_mode=False)
    start = time.monotonic()
    audit = ["audit", *table, str(folder / "audit"), "--column", "parity", *AS_IN_THE_PAPER]
    hushgate_train(audit, standalone_mode=False)
    print(f"The audit took {(time.monotonic() - start) / 60:.1f} minutes.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "runs/leaks"))

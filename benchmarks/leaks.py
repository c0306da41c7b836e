"""The tensor-network paper's attack figure, on Mexico's COVID-19 line list.

Every audit case is kept in the folder, so a stopped run resumes. Options after the folder go to
the audits, such as `--paper-networks 2`.
"""

import csv
import io
import sys
import zipfile
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.common import print_machine, print_table, shared
from hushgate_trainer.cli import main as hushgate_train
from hushgate_trainer.leak import views
from hushgate_trainer.leak.attack import result_path
from hushgate_trainer.leak.design import Finding, split_name

CONFIRMED = "1"
NO_DATE = "9999-99-99"
# The paper's MPS has bond 2 and a site for each column, and trains for 20 epochs of 1,000 rows.
AUDIT = (
    "--target died --column parity --seed 2 --bond 2 --pieces 1 --steps 200 "
    "--data-sets 200 --models 5 --shuffles 19"
)
IMBALANCES = {"unrelated": (50, 60, 70, 80, 90, 100), "observed": (50, 80)}
PRINTED = {
    views.NETWORK: "about 78",
    views.RAW: "about 78",
    "SVD": "about 56",
    "SVD, random signs": "chance",
    views.EXPORTED: "chance",
}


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


def print_figure(folder: Path) -> None:
    """Print the paper's Figure 2d as a table, with the better attacker in each cell."""
    findings = {
        f"{protocol}, {split_name(imbalance)}": msgspec.json.decode(
            result_path(folder / protocol, f"{imbalance}-none").read_bytes(), type=Finding
        )
        for protocol, imbalances in IMBALANCES.items()
        for imbalance in imbalances
    }

    def best(finding: Finding, view: str) -> str:
        accuracies = [one.accuracy for one in finding.attacks[view].values()]
        return str(max(accuracies, key=lambda one: one.mean))

    print_table(
        ["The attacker sees", "Printed, 80/20", *findings],
        [
            [view, PRINTED.get(view, ""), *(best(one, view) for one in findings.values())]
            for view in next(iter(findings.values())).attacks
        ],
    )


def main(folder: Path, options: list[str]) -> None:
    print_machine()
    folder.mkdir(parents=True, exist_ok=True)
    table = folder / "cases.csv"
    write_table(table)
    for protocol, imbalances in IMBALANCES.items():
        audit = ["audit", str(table), *AUDIT.split(), *options, "--protocol", protocol]
        audit += [f"--imbalance={one}" for one in imbalances]
        audit += ["--no-remedies"] * (protocol == "unrelated")
        hushgate_train([*audit, "--out", str(folder / protocol)], standalone_mode=False)
    print_figure(folder)
    mps = ["mps", str(table), "--target", "died", "--out", str(folder / "mps")]
    hushgate_train(mps, standalone_mode=False)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "runs/leaks"), sys.argv[2:])

"""An MPS head beside the dense head of a finished Omniglot run, on the same frozen features."""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.common import median_milliseconds, print_machine, print_table
from hushgate.encode.runtime import HEAD_FILE, Head
from hushgate.rcph import SCHEMES
from hushgate_export.exporters import export
from hushgate_trainer.dpn.recipe import HEAD_EPISODES
from hushgate_trainer.dpn.train import load_dpn, train_dpn
from hushgate_trainer.evaluation.codes import Codes
from hushgate_trainer.evaluation.hashed import count_hits

SHOTS, WAYS, QUERIES, EPISODES = 5, 20, 4, 1000


def main(run: Path, folder: Path) -> None:
    print_machine()
    dense, scheme = load_dpn(run), SCHEMES["image", "everyday", 1]
    export(run, folder / "Dense", folder / "key")
    recipe = replace(dense.recipe, models=str(folder / "Dense"), head="mps", episodes=HEAD_EPISODES)
    start = time.monotonic()
    mps = train_dpn(folder / "run", recipe, print)
    print(f"Reading the features and training took {time.monotonic() - start:.0f} s.")
    print(export(folder / "run", folder / "MPS", folder / "key").training, "\n")
    features, rows = list(mps.dataset.test.items[:500, None]), []
    for name, trained in (("Dense", dense), ("MPS", mps)):
        codes = Codes(trained.model, trained.dataset.test)
        (counts,) = count_hits(codes, scheme, codes.classes.unturned, [SHOTS], QUERIES)
        graph = (folder / name / HEAD_FILE).read_bytes()
        (taken,) = median_milliseconds([Head(graph)], features)
        size = f"{len(graph) / 1e6:.2f} MB"
        rows.append([name, counts.accuracy(WAYS, EPISODES), size, f"{taken:.2f} ms"])
    print_table(["Head", "5-shot 20-way, hashed", "Size", "Time"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))

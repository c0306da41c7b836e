"""A verifier and a prover in one process: `python examples/login.py`."""

from importlib import resources
from pathlib import Path

from hushgate import Site, throw_away_folder
from hushgate.login import Verifier

PRINTS = Path(str(resources.files("hushgate") / "demo_prints"))


def main(folder: Path) -> None:
    badge, sample = folder / "badge.png", PRINTS / "door/ana.png"
    verifier = Verifier("intranet.example")
    with Site.init(folder / "site", modality="finger") as site:
        site.enroll("Ana", PRINTS / "people/Ana", badge=badge, login=True)
        verifier.register(site.prover(sample, badge=badge, verifier=verifier.name).identity)

        challenge = verifier.challenge()
        proof = site.prover(sample, badge=badge, verifier=verifier.name).prove(challenge)
    print("first answer:", "accepted" if verifier.verify(proof) else "refused")
    print("replayed:", "accepted" if verifier.verify(proof) else "refused")


if __name__ == "__main__":
    with throw_away_folder() as scratch:
        main(scratch)

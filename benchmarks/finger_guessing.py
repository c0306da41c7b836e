"""What a first hit on a finger's record costs a thief who has the key, where no badge salts it."""

from dataclasses import replace
from math import log2

import click

from benchmarks import common, prints
from benchmarks.fingers import Codes
from hushgate.crypto.keys import new_key
from hushgate.diagnostics.audit.recovery import guess_pairs
from hushgate.encode.modalities import BUNDLED_FINGER_MODELS
from hushgate.matching.encoder_versions import newest_scheme
from hushgate.rcph import Hasher


@click.command(help=__doc__)
@click.option("--effort", default=24, help="The thief spends 2^EFFORT hashes on each strategy.")
def main(effort: int) -> None:
    enrolled = Codes(BUNDLED_FINGER_MODELS).enrolled(prints.CASES[0])
    codes = list({finger.person: code for finger, code in enrolled.items()}.values())
    rows = []
    for preset in ("everyday", "strict"):
        scheme = replace(newest_scheme("finger", preset), stretch_kib=0, digest_bytes=8)
        found = guess_pairs(Hasher(scheme, new_key()), codes, 2**effort)
        best = found.best
        cost = f"{'Over ' * (not best.records_hit)}2^{log2(best.hashes_to_first_hit):.1f}"
        rows.append([preset, cost, f"{best.records_hit} of {found.records}", best.name])
    common.print_table(["Preset", "Hashes to a first hit", "Records hit", "How"], rows)


if __name__ == "__main__":
    main()

"""The command `capture-check`."""

from pathlib import Path

import click

from hushgate.cli.options import modality_option, open_site
from hushgate.cli.output import say, warn_skipped
from hushgate.matching.capture_check import TARGET

EXISTING = click.Path(exists=True, path_type=Path)


@click.group("capture-check")
def capture_check() -> None:
    """Teach the site what a usable capture looks like. Nobody enrols again."""


@capture_check.command()
@click.option("--good", type=EXISTING, required=True, metavar="DIR", help="Captures to accept.")
@click.option("--bad", type=EXISTING, required=True, metavar="DIR", help="Captures to refuse.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True)
@click.option("--no-liveness", is_flag=True, help="Leave out the liveness score, which is slow.")
@modality_option
def table(good: Path, bad: Path, out: Path, no_liveness: bool, modality: str | None) -> None:
    """Write a CSV of measurements to train on. It names no file or person."""
    found = open_site().capture_table(good, bad, out, modality=modality, liveness=not no_liveness)
    warn_skipped(found.skipped)
    say(f"Measured {found.good:,} good and {found.bad:,} bad captures.")
    say(f"Next: `hushgate-train mps {out} --target {TARGET} --out RUN`.")


@capture_check.command()
@click.argument("bundle", type=EXISTING)
@modality_option
def install(bundle: Path, modality: str | None) -> None:
    """Let BUNDLE decide what is unusable, in place of the fixed thresholds."""
    open_site().set_capture_check(bundle, modality=modality)
    say("Installed. Restart a running gate to use it.")


@capture_check.command()
@modality_option
def remove(modality: str | None) -> None:
    """Go back to the fixed thresholds."""
    open_site().set_capture_check(None, modality=modality)
    say("Removed. Restart a running gate.")

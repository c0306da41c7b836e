"""The hushgate-export command."""

from pathlib import Path

import click

from hushgate import __version__
from hushgate.cli.dispatch import SingleCommand
from hushgate.cli.output import say
from hushgate.matching.bundle_doubts import standing
from hushgate_export.signing import default_key_path


@click.command(cls=SingleCommand, context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("run", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), metavar="BUNDLE"
)
@click.option(
    "--key",
    type=click.Path(dir_okay=False, path_type=Path),
    default=default_key_path,
    help="The signing key, made on first use. Default: in your data folder.",
)
@click.option(
    "--int8", is_flag=True, help="Quantise an image DPN, if its bits and hashed accuracy hold."
)
@click.version_option(__version__, message="hushgate-export %(version)s")
def main(run: Path, out: Path, key: Path, int8: bool) -> None:
    """Export a finished RUN as a signed ONNX bundle, if onnxruntime agrees with torch."""
    from hushgate_export.exporters import export

    is_new_key = not key.exists()
    manifest = export(run, out, key, int8=int8)
    if found := manifest.metrics.get("int8 on validation"):
        classes, agreement = found["classes"], found["bit_agreement"]
        say(f"On {classes} validation classes, int8 keeps {agreement:.2%} of the bits.")
        accuracy, in_float = (found[f"{one}hashed_accuracy"]["mean"] for one in ("", "float_"))
        say(f"Hashed {found['task']} accuracy is {accuracy:.1%}, and {in_float:.1%} in float.")
    for name, parity in manifest.metrics.get("parity", {}).items():
        say(f"{name}: {parity['outputs']:,} outputs agree to {parity['largest_error']:.1e}.")
    if form := manifest.training.get("canonical_form"):
        say(f"The MPS is in {form} form.")
    if is_new_key:
        say(f"Made the signing key {key}. Back it up: a site trusts one signer.")
    say(f"Wrote the {manifest.kind} bundle {out}, signed by {manifest.signer}.")
    for line in standing(manifest):
        say(line)

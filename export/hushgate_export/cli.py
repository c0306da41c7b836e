"""hushgate-export."""

from pathlib import Path

import click

from hushgate import __version__
from hushgate.cli.dispatch import SingleCommand
from hushgate.cli.output import say
from hushgate.files import write_private


@click.command(cls=SingleCommand, context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("run", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), metavar="BUNDLE"
)
@click.version_option(__version__, message="hushgate-export %(version)s")
def main(run: Path, out: Path) -> None:
    """Export a finished RUN as ONNX, if onnxruntime agrees with torch."""
    from hushgate_export.finger import export_finger

    graphs, parity = export_finger(run)
    out.mkdir(parents=True, exist_ok=True)
    for name, graph in graphs.items():
        write_private(out / name, graph)
        say(f"{name}: {parity[name]}")

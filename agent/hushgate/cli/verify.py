"""The commands `verify` and `prove`."""

import sys
from typing import Any

import click

from hushgate.capture import expand
from hushgate.cli.hints import with_hint
from hushgate.cli.options import (
    dpi_option,
    face_option,
    finger_option,
    json_option,
    modality_option,
    open_site,
    read_secret,
)
from hushgate.cli.output import progress_bar, say_each, say_json, warn
from hushgate.credentials.badge_pictures import as_badge
from hushgate.errors import RefusedError, UnusableSampleError
from hushgate.records.results import Decision, Verification

EXIT_CODES = {
    Decision.MATCH: 0,
    Decision.NO_MATCH: 1,
    Decision.UNUSABLE: UnusableSampleError.exit_code,
    Decision.DENIED: RefusedError.exit_code,
}


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--as", "name", metavar="NAME", help="Check against this person alone.")
@click.option("--badge", metavar="BADGE", help="A picture of their badge, or a camera.")
@click.option("--pin", "has_pin", is_flag=True, help="Ask for a PIN. Default: if NAME has one.")
@click.option("--each", is_flag=True, help="Decide on every file alone, one line each.")
@click.option("--door", metavar="DOOR", help="Apply this door's rules. Default: this machine's.")
@modality_option
@face_option
@finger_option
@dpi_option
@json_option
def verify(
    sources: tuple[str, ...],
    has_pin: bool,
    each: bool,
    as_json: bool,
    modality: str | None,
    face: tuple[str, ...],
    finger: tuple[str, ...],
    **options: Any,
) -> None:
    """Say who the sources show. They are one presentation unless --each is given."""
    if not (sources or face or finger):
        raise click.UsageError("Give at least one SOURCE.")
    site = open_site()
    kinds = ((modality, sources), ("face", face), ("finger", finger))
    by_modality: dict[str, Any] = {"modality": modality, "face": face, "finger": finger}
    has_pin |= site.verify_needs_pin(
        sources, name=options["name"], badge=options["badge"], **by_modality
    )
    options["pin"] = read_secret("PIN") if has_pin else None
    if not each:
        result = site.verify(sources, prompt=warn, **by_modality, **options)
        say_each([result], _words, as_json=as_json)
        sys.exit(EXIT_CODES[result.decision])
    if options["badge"]:  # It is shown once, for all the files.
        options["badge"] = as_badge(options["badge"], warn)
    files = [(kind, file) for kind, given in kinds for file in expand(given)]
    if not files:
        raise UnusableSampleError("unreadable", "The folder has no files.", "Check the path.")
    # On a terminal the lines themselves show progress.
    for kind, file in progress_bar("Verifying", shown=not sys.stdout.isatty())(files):
        say_each([site.verify([file], modality=kind, **options)], _words, as_json=as_json)


def _words(result: Verification) -> str:
    message = with_hint(result.message, result.reason, "verify")
    return f"{result.source}: {result.decision.replace('_', ' ')}. {message}"


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--badge", required=True, metavar="BADGE", help="A picture of it, or a camera.")
@click.option("--verifier", required=True, metavar="NAME", help="Whom the proof is for.")
@click.option("--challenge", metavar="TEXT", help="The verifier's fresh challenge.")
@click.option("--register", is_flag=True, help="Print the identity for the verifier to keep.")
@modality_option
@dpi_option
def prove(sources: tuple[str, ...], challenge: str | None, register: bool, **options: Any) -> None:
    """Answer a remote verifier's challenge, as JSON, with a sample and a badge."""
    if register == (challenge is not None):
        raise click.UsageError("Give either --challenge TEXT or --register.")
    prover = open_site().prover(sources, prompt=warn, **options)
    say_json(prover.identity if challenge is None else prover.prove(challenge))

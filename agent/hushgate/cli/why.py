"""The command `why`."""

import sys

import click

from hushgate.cli.hints import with_hint
from hushgate.cli.options import json_option, open_site
from hushgate.cli.output import say, say_json
from hushgate.errors import RefusedError
from hushgate.site.rules.why import DoorAnswer


@click.command()
@click.argument("name")
@click.option("--door", metavar="DOOR", help="Only this door. A refusal is then exit 5.")
@click.option("--at", metavar="WHEN", help="Ask of another time, such as 'sunday 22:00'.")
@json_option
def why(name: str, door: str | None, at: str | None, as_json: bool) -> None:
    """Say whether NAME would get in at each door, and if not, why not."""
    answers = open_site().why(name, door=door, at=at)
    if not as_json:
        say(f"{answers[0].person}, on {answers[0].time:%A %Y-%m-%d at %H:%M}:")
    for answer in answers:
        (say_json if as_json else _show)(answer)
    if door is not None and not all(answers):
        sys.exit(RefusedError.exit_code)


def _show(answer: DoorAnswer) -> None:
    message = with_hint(answer.message, answer.reason, "why")
    say(f"{answer.door}: {'yes' if answer else 'no'}. {message}")
    if answer:
        say(f"  They can use: {', '.join(answer.credentials)}.")
    for note in answer.notes:
        say(f"  {note}")
    if last := answer.last_attempt:
        say(f"  Last attempt: {last.time:%Y-%m-%d %H:%M}, {last.kind} ({last.reason}).")

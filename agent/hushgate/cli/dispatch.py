"""Starts a command quickly, and turns each way it can fail into a message and an exit code."""

import atexit
import gc
import os
import pwd
import sys
import traceback
from collections import UserDict
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from hushgate.cli.hints import explain
from hushgate.cli.output import warn
from hushgate.errors import HushgateError, SiteError
from hushgate.support.core_dumps import forbid_core_dumps
from hushgate.support.extras import EXTRAS, missing_extra

ALIASES = {"enrol": "enroll"}
INTERRUPTED = 130
PIPE_CLOSED = 141


def _report(error: HushgateError, command: str) -> None:
    message = explain(error, command)
    if error.reason == "download_failed":  # The only error that lists things on several lines.
        *listing, message = message.split("\n")
        for line in listing:
            warn(line)
    warn(f"Error: {message}")


class SingleCommand(click.Command):
    """Python and click both exit with 1 on a fault, which here would mean "no match"."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            forbid_core_dumps()  # Before any key, passphrase or sample is read.
            return super().invoke(ctx)
        except HushgateError as error:
            command = ctx.invoked_subcommand or ""
            _report(error, ALIASES.get(command, command))
            ctx.exit(error.exit_code)
        except (KeyboardInterrupt, click.Abort):
            warn("Interrupted.")
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(PIPE_CLOSED)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except OSError as error:
            warn(f"Error: {error.filename or 'The system reports'}: {error.strerror}.")
            ctx.exit(SiteError.exit_code)
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and error.name in EXTRAS:
                warn(f"Error: {missing_extra(error.name)}")
                ctx.exit(SiteError.exit_code)
            # A library's message could quote a sample or a code, so only the place is shown.
            place = traceback.extract_tb(error.__traceback__)[-1]
            warn(
                f"Error: unexpected {type(error).__name__} at {Path(place.filename).name}:"
                f"{place.lineno}. Run `hushgate doctor`, and report this if it finds nothing."
            )
            ctx.exit(SiteError.exit_code)


class Commands(UserDict[str, Any]):
    """Commands by name. One that is given as "module:name" is imported when it is asked for."""

    def __getitem__(self, name: str) -> click.Command:
        if isinstance(command := self.data[name], str):
            module, _, attribute = command.partition(":")
            command = getattr(import_module(f"hushgate.cli.{module}"), attribute)
        return command


class Program(SingleCommand, click.Group):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if not (arguments or options):  # The process is ours, and not that of a caller.
            pause_collector()
        return super().__call__(*arguments, **options)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, ALIASES.get(cmd_name, cmd_name))


def login_name() -> str:
    """Return who runs this command, looking through sudo."""
    try:
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # A container's user may have only a number.
        return f"user {os.getuid()}"


def pause_collector() -> None:
    """Save time: keep the garbage collector from searching modules as they load, and at exit."""
    gc.disable()
    atexit.register(gc.freeze)


def resume_collector() -> None:
    """Call this before any sample is read, so that none lingers in a cycle."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()

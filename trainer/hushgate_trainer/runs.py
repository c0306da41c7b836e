"""A run's folder: what is being trained and how, beside its checkpoints."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from hushgate.errors import UsageError
from hushgate.files import write_private

RUN_FILE = "run.json"

T = TypeVar("T")


def begin(run: Path, kind: str, recipe: object) -> None:
    """Start a run, or check that this is the one that the folder was started for."""
    wanted = json.loads(msgspec.json.encode({"kind": kind, "recipe": recipe}))
    if (run / RUN_FILE).exists():
        found = _read(run)
        changed = [
            key for key, value in wanted["recipe"].items() if found["recipe"].get(key) != value
        ]
        if found["kind"] != kind or changed:
            raise UsageError(
                "other_run",
                f"{run} holds a {found['kind']} run with other settings: {', '.join(changed)}.",
                f"Give those in its {RUN_FILE} to resume it, or choose another --out.",
            )
    run.mkdir(parents=True, exist_ok=True)
    write_json(run / RUN_FILE, wanted)


def kind_of(run: Path) -> str:
    return str(_read(run)["kind"])


def recipe_of(run: Path, kind: type[T]) -> T:
    return msgspec.convert(_read(run)["recipe"], kind)


def write_json(path: Path, value: object) -> None:
    write_private(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")


class _Run(msgspec.Struct):
    kind: str
    recipe: dict[str, Any]


def _read(run: Path) -> dict[str, Any]:
    try:
        return msgspec.structs.asdict(msgspec.json.decode((run / RUN_FILE).read_bytes(), type=_Run))
    except (OSError, msgspec.DecodeError):
        raise UsageError(
            "no_run",
            f"{run} has no readable {RUN_FILE}.",
            "Name a folder that hushgate-train made.",
        ) from None

"""Changes the rules in site.toml, and says first whom that affects."""

from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import msgspec

from hushgate.config.site import editing_settings
from hushgate.device.context import DeviceContext
from hushgate.device.door_rules import hash_of
from hushgate.diagnostics.access_checks import rule_warnings, worked_doors
from hushgate.errors import RefusedError, UsageError
from hushgate.policy.effects import Effect, effects
from hushgate.policy.rules import Rules
from hushgate.records.names import clean_name, name_key
from hushgate.site.people.changes import known_groups
from hushgate.support.files import locked_folder
from hushgate.support.toml_tables import convert_table

MAX_GROUPS = 1000
MAX_HOLIDAYS = 5000

Plain = dict[str, Any]


@dataclass(frozen=True)
class RuleChange:
    """`version` is that of the rules in force afterwards."""

    effects: tuple[Effect, ...]
    warnings: tuple[str, ...]
    applied: bool
    version: str


def as_plain(rules: Rules) -> Plain:
    """Return the rules as the tables and lists that site.toml has."""
    plain = msgspec.to_builtins(rules, builtin_types=(date,))
    return _without_none(plain | {"holidays": sorted(rules.holidays)})


def edit_rules(
    device: DeviceContext,
    edit: Callable[[Plain], Plain],
    *,
    dry_run: bool,
    if_version: str | None = None,
) -> RuleChange:
    with locked_folder(device.folder):
        old = device.config.rules()
        if if_version not in (None, hash_of(old)):
            problem = "Someone else has changed the rules meanwhile."
            raise RefusedError("changed_meanwhile", problem, "Look at them again.")
        new = checked_rules(edit(as_plain(old)))
        people, doors = device.store.people(), worked_doors(device.store, device.config)
        found = effects(old, new, people, doors, had_groups=device.state.read().had_groups)
        if applied := not dry_run and new != old:
            with editing_settings(device.folder) as document:
                _merge(document.setdefault("rules", {}), as_plain(new))
    if applied:
        device.changes.record("rules_edited")
        device.door_rules.log_change(device.events)
    warnings = rule_warnings(new, people, doors)
    return RuleChange(tuple(found), tuple(warnings), applied, hash_of(new if applied else old))


def with_group(name: str, changes: Mapping[str, Any], rules: Plain) -> Plain:
    name = clean_name(name)
    name = next((one for one in rules["groups"] if name_key(one) == name_key(name)), name)
    rules["groups"][name] = rules["groups"].get(name, {}) | dict(changes)
    return rules


def without_group(name: str, rules: Plain) -> Plain:
    del rules["groups"][known_groups(checked_rules(rules), [name])[0]]
    return rules


def checked_rules(plain: Plain) -> Rules:
    try:
        rules = convert_table(plain, Rules)
    except ValueError as error:
        raise UsageError("bad_rules", f"The rules have a mistake: {error}.") from None
    if len(rules.groups) > MAX_GROUPS or len(rules.holidays) > MAX_HOLIDAYS:
        problem = f"A site has at most {MAX_GROUPS:,} groups and {MAX_HOLIDAYS:,} holidays."
        raise UsageError("too_large", problem)
    if len({name_key(clean_name(name)) for name in rules.groups}) < len(rules.groups):
        raise UsageError("bad_rules", "Two groups have the same name.", "Rename one of them.")
    return rules


def _without_none(table: Plain) -> Plain:
    return {
        key: _without_none(value) if isinstance(value, dict) else _as_list(value)
        for key, value in table.items()
        if value is not None
    }


def _as_list(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value


def _merge(document: MutableMapping[str, Any], table: Plain) -> None:
    """Change only what differs, so that the operator's comments stay."""
    for key in document.keys() - table.keys():
        del document[key]
    for key, value in table.items():
        if isinstance(value, dict) and key in document:
            _merge(document[key], value)
        elif document.get(key) != value:
            document[key] = value

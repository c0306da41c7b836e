"""Changes the rules in site.toml, and says first whom that affects."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from msgspec import Struct, structs

from hushgate.config.rules_table import Plain, as_plain, write_changes
from hushgate.config.site import editing_settings
from hushgate.device.door_rules import hash_of
from hushgate.diagnostics.access_checks import rule_warnings, worked_doors
from hushgate.errors import RefusedError, UsageError
from hushgate.policy.edits import edits
from hushgate.policy.effects import Effect, effects
from hushgate.policy.rules import EVERYONE, DoorGroups, Rules
from hushgate.records.names import clean_name, name_key
from hushgate.records.people import Person
from hushgate.site.base import SiteBase
from hushgate.site.people.changes import known_groups
from hushgate.support.files import locked_folder
from hushgate.support.toml_tables import convert_table

MAX_GROUPS = 1000
MAX_HOLIDAYS = 5000
# What a message calls one entry of each of these tables.
ENTRY_WORDS = {"groups": "the group", "doors": "the schedule of"}


@dataclass(frozen=True)
class RuleChange:
    """`version` is that of the rules in force afterwards."""

    effects: tuple[Effect, ...]
    warnings: tuple[str, ...]
    applied: bool
    version: str


@dataclass(frozen=True)
class RuleUsage:
    """`doors` have a gate. `members` leaves out those who are offboarded."""

    doors: list[str]
    members: dict[str, int]
    warnings: list[str]
    # True until the site has had a group.
    admits_everyone: bool


class Membership(Struct, frozen=True, forbid_unknown_fields=True):
    """Who joins a group and who leaves it, by person ID. Its other members stay."""

    group: str
    add: frozenset[str] = frozenset()
    remove: frozenset[str] = frozenset()


class RuleMethods(SiteBase):
    """With `dry_run`, a method changes nothing, and only says who would be affected."""

    def rules_table(self) -> tuple[Plain, str]:
        """Return `[rules]` as a dictionary, and its version."""
        rules = self.rules
        return as_plain(rules), hash_of(rules)

    def rule_usage(self) -> RuleUsage:
        """Return what an editor shows beside the rules."""
        rules, people = self.rules, [one for one in self.store.people() if not one.offboarded]
        counts: Counter[str] = Counter()
        for groups, count in Counter(one.groups for one in people).items():
            counts.update(dict.fromkeys({EVERYONE, *map(name_key, groups)}, count))
        doors = worked_doors(self.store, self.device.config)
        members = {name: counts[name_key(name)] for name in rules.groups}
        had_groups = self.device.state.read().had_groups
        is_open = not rules.groups and bool(
            DoorGroups(rules, "", had_groups=had_groups).admitting(())
        )
        return RuleUsage(doors, members, rule_warnings(rules, people, doors), is_open)

    def set_rules(
        self, table: Mapping[str, Any], *, dry_run: bool = False, if_version: str | None = None
    ) -> RuleChange:
        """Replace all of `[rules]`. With `if_version`, rules that have changed are refused."""
        return self._edit_rules(lambda old: _with_doors_chosen(table, old), dry_run, if_version)

    def amend_rules(
        self,
        before: Mapping[str, Any],
        after: Mapping[str, Any],
        *,
        members: Membership | None = None,
        dry_run: bool = False,
    ) -> RuleChange:
        """Apply what differs between two tables, and keep what others have changed meanwhile."""
        return self._edit_rules(
            lambda rules: merged(dict(before), dict(after), rules), dry_run, members=members
        )

    def set_group(self, name: str, *, dry_run: bool = False, **changes: Any) -> RuleChange:
        """Add a group or change its `doors`, `hours` or `on_holidays`. None means all of them.

        A new group needs `doors`.
        """

        def edit(rules: Plain) -> Plain:
            groups, given = rules["groups"], clean_name(name)
            key = next((one for one in groups if name_key(one) == name_key(given)), given)
            changed = groups | {key: groups.get(key, {}) | changes}
            return _with_doors_chosen(rules | {"groups": changed}, rules)

        return self._edit_rules(edit, dry_run)

    def remove_group(self, name: str, *, dry_run: bool = False) -> RuleChange:
        def edit(rules: Plain) -> Plain:
            del rules["groups"][known_groups(checked_rules(rules), [name])[0]]
            return rules

        return self._edit_rules(edit, dry_run)

    def set_timezone(self, zone: str) -> RuleChange:
        return self._edit_rules(lambda rules: rules | {"timezone": zone})

    def set_holidays(self, *, add: Iterable[date] = (), remove: Iterable[date] = ()) -> RuleChange:
        def edit(rules: Plain) -> Plain:
            return rules | {"holidays": sorted({*rules["holidays"], *add} - set(remove))}

        return self._edit_rules(edit)

    def _edit_rules(
        self,
        edit: Callable[[Plain], Plain],
        dry_run: bool = False,
        if_version: str | None = None,
        members: Membership | None = None,
    ) -> RuleChange:
        device = self._kiosk
        device.config.require_no_mistake()
        with locked_folder(device.folder):
            old = device.config.rules()
            if if_version not in (None, hash_of(old)):
                problem = "Someone else has changed the rules meanwhile."
                raise RefusedError("changed_meanwhile", problem, "Look at them again.")
            new = checked_rules(edit(as_plain(old)))
            people, doors = device.store.people(), worked_doors(device.store, device.config)
            regrouped = _regrouped(new, people, members) if members else {}
            now, had_groups = device.clock.now(), device.state.read().had_groups
            found = effects(
                old, new, people, doors, now, had_groups=had_groups, regrouped=regrouped
            )
            if applied := not dry_run and new != old:
                with editing_settings(device.folder) as document:
                    write_changes(document.setdefault("rules", {}), as_plain(new))
        if applied:
            device.changes.record("rules_edited", list(edits(old, new)))
            device.door_rules.log_change(device.events)
        if members and regrouped and not dry_run:
            self._save_members(members)
            applied = True
        warnings = rule_warnings(new, [regrouped.get(one.id, one) for one in people], doors)
        return RuleChange(tuple(found), tuple(warnings), applied, hash_of(new if applied else old))

    def _save_members(self, members: Membership) -> None:
        with self._shutting_out() as note:
            # Read again, so that no edit of a record since the preview is overwritten.
            regrouped = _regrouped(self.rules, self.store.people(), members)
            self.store.save_people(list(regrouped.values()))
            for person_id in regrouped:
                note("changed", person_id)


def _regrouped(rules: Rules, people: list[Person], members: Membership) -> dict[str, Person]:
    """Return, by ID, the records that change."""
    (group,) = known_groups(rules, [members.group])
    if (key := name_key(group)) == EVERYONE or members.add & members.remove:
        problem = "Nobody joins or leaves the group everyone, or does both at once."
        raise UsageError("bad_options", problem)
    if gone := members.add - {one.id for one in people if not one.offboarded}:
        problem = f"Of those who were chosen, {len(gone)} left or were erased meanwhile."
        raise RefusedError("unknown_person", problem, "Choose the members again.")
    regrouped = {}
    for person in people:
        others = tuple(one for one in person.groups if name_key(one) != key)
        is_member = others != person.groups
        if person.id in (members.remove if is_member else members.add):
            groups = others if is_member else tuple(sorted((*others, group)))
            regrouped[person.id] = structs.replace(person, groups=groups)
    return regrouped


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


def _with_doors_chosen(table: Mapping[str, Any], old: Plain) -> Plain:
    """Return `table`, unless it leaves out a new group's `doors`, which would give it them all."""
    known = set(map(name_key, old["groups"]))
    for name in checked_rules(dict(table)).groups:
        if name_key(name) not in known and "doors" not in table["groups"][name]:
            problem = f"The new group {name} needs its doors."
            raise UsageError("doors_required", problem, "Name them, or choose every door.")
    return dict(table)


def merged(before: Plain, after: Plain, present: Plain) -> Plain:
    """Apply one editor's changes, from `before` to `after`, to the rules that are `present`.

    A group is taken whole, since nobody chose one editor's doors with another editor's hours.
    """
    before = as_plain(checked_rules(before))
    after = as_plain(checked_rules(_with_doors_chosen(after, before)))
    versions = before, after, present
    old, new, now = (set(one["holidays"]) for one in versions)
    result: Plain = {"holidays": sorted((now | (new - old)) - (old - new))}
    if zone := _chosen("the time zone", *(one.get("timezone") for one in versions)):
        result["timezone"] = zone
    for part, noun in ENTRY_WORDS.items():
        tables = [one.get(part, {}) for one in versions]
        chosen = {
            name: _chosen(f"{noun} {name}", *(table.get(name) for table in tables))
            for name in tables[2] | tables[1] | tables[0]
        }
        kept = {name: value for name, value in chosen.items() if value is not None}
        if kept or part in present:
            result[part] = kept
    return result


def _chosen(subject: str, before: Any, after: Any, present: Any) -> Any:
    if after == before:
        return present
    if present not in (before, after):
        problem = f"Someone else has changed {subject} meanwhile."
        raise RefusedError("changed_meanwhile", problem, "Look at it again.")
    return after

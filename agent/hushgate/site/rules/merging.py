"""Applies one editor's changes to rules that others may have changed meanwhile."""

from typing import Any

from hushgate.errors import RefusedError
from hushgate.site.rules.editing import Plain, as_plain, checked_rules

PARTS = {"groups": "the group", "doors": "the schedule of"}


def merged(before: Plain, after: Plain, present: Plain) -> Plain:
    """A group is never merged field by field: one's doors at another's hours is nobody's choice."""
    before, after = (as_plain(checked_rules(one)) for one in (before, after))
    versions = before, after, present
    old, new, now = (set(one["holidays"]) for one in versions)
    result: Plain = {"holidays": sorted((now | (new - old)) - (old - new))}
    if zone := _chosen("the time zone", *(one.get("timezone") for one in versions)):
        result["timezone"] = zone
    for part, noun in PARTS.items():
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

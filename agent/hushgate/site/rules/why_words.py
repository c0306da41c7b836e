"""Names the rule behind a refusal, with the group, hours or date that it turns on."""

from hushgate.policy.rules import DENIALS, EVERYONE, Group, Rules, groups_at
from hushgate.records.names import name_key
from hushgate.records.people import Person


def refusal_in_words(reason: str, rules: Rules, person: Person, door: str) -> str:
    theirs = their_groups(rules, person, door)
    match reason:
        case "wrong_door":
            return _wrong_door(rules, person, door)
        case "out_of_hours":
            return f"It is outside their hours: {groups_in_words(theirs)}."
        case "holiday":
            return f"It is a holiday, which shuts out {', '.join(theirs)}."
        case "expired":
            end = f"at {person.end_time:%H:%M}" if person.end_time else "at midnight"
            return f"Their access ended on {person.expires} {end}."
        case "not_started":
            return f"Their access begins on {person.starts} at {person.local_start:%H:%M}."
        case "consent_expired" if ends := person.consent.ends:
            day = ends.astimezone(rules.zone).date()
            return f"Their consent ran out on {day}. Enrol them again."
        case "offboarded" if person.offboarded:
            return f"They were offboarded on {person.offboarded.astimezone(rules.zone).date()}."
    return DENIALS[reason]


def their_groups(rules: Rules, person: Person, door: str) -> dict[str, Group]:
    """Return those that have this door, as the rules spell them."""
    keys = groups_at(rules, door).keys() & {EVERYONE, *map(name_key, person.groups)}
    return {name: group for name, group in rules.groups.items() if name_key(name) in keys}


def groups_in_words(groups: dict[str, Group]) -> str:
    return "; ".join(f"{name} ({_hours(group)})" for name, group in groups.items())


def _hours(group: Group) -> str:
    return "at all hours" if group.hours is None else ", ".join(group.hours) or "at no hour"


def _wrong_door(rules: Rules, person: Person, door: str) -> str:
    defined, here = set(map(name_key, rules.groups)), groups_at(rules, door)
    if not person.groups:
        problem = "They are in no group."
    elif defined.isdisjoint(map(name_key, person.groups)):
        return f"The rules have none of their groups ({', '.join(person.groups)})."
    else:
        problem = f"None of their groups ({', '.join(person.groups)}) has this door."
    having = [name for name in rules.groups if name_key(name) in here]
    if not having:
        return f"{problem} No group has this door."
    return f"{problem} The groups that have this door are: {', '.join(having)}."

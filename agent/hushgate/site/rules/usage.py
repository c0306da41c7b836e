"""What an editor of the rules needs to know besides them."""

from collections import Counter
from dataclasses import dataclass

from hushgate.device.context import DeviceContext
from hushgate.diagnostics.access_checks import rule_warnings, worked_doors
from hushgate.policy.rules import EVERYONE
from hushgate.records.names import name_key


@dataclass(frozen=True)
class RuleUsage:
    """`doors` have a gate. `members` leaves out those who are offboarded."""

    doors: list[str]
    members: dict[str, int]
    warnings: list[str]


def rule_usage(device: DeviceContext) -> RuleUsage:
    rules = device.config.rules()
    people = [one for one in device.store.people() if not one.offboarded]
    counts: Counter[str] = Counter()
    for groups, count in Counter(one.groups for one in people).items():
        counts.update(dict.fromkeys({EVERYONE, *map(name_key, groups)}, count))
    doors = worked_doors(device.store, device.config)
    members = {name: counts[name_key(name)] for name in rules.groups}
    return RuleUsage(doors, members, rule_warnings(rules, people, doors))

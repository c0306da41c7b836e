"""Groups, hours, holidays and door schedules."""

from msgspec import Struct

from hushgate.config.rules_table import Plain
from hushgate.policy.effects import Effect
from hushgate.policy.rules import Rules
from hushgate.site.rules.editing import RuleUsage
from hushgate.web.routing import ApiRoute, Call


class AmendmentResult(Struct):
    effects: tuple[Effect, ...]
    warnings: tuple[str, ...]
    applied: bool


@ApiRoute("GET rules", "viewer", schema=Rules)
def read_rules(call: Call) -> Plain:
    """The `[rules]` of site.toml: `timezone`, `holidays`, `groups`, and schedules in `doors`."""
    return {"timezone": None, "doors": {}} | call.site.rules_table()[0]


@ApiRoute("GET rules/usage", "viewer")
def read_rule_usage(call: Call) -> RuleUsage:
    """The doors that a rule can name, each group's number of members, and likely mistakes."""
    return call.site.rule_usage()


@ApiRoute("PATCH rules", "admin", per_minute=120)
def amend_rules(
    call: Call, *, before: Plain, after: Plain, dry_run: bool = False
) -> AmendmentResult:
    """Apply what differs between `before`, the rules as you read them, and `after`.

    Others' changes are kept. If one is to the same group, schedule or time zone, the answer is
    `changed_meanwhile`. `effects` says who gains or loses access; `dry_run` saves nothing.
    A new group needs `doors`: a list, or null for every door.
    """
    change = call.site.amend_rules(before, after, dry_run=dry_run)
    return AmendmentResult(change.effects, change.warnings, change.applied)

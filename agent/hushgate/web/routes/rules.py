"""Groups, hours, holidays and door schedules."""

from msgspec import Struct

from hushgate.config.rules_table import Plain
from hushgate.policy.effects import Effect
from hushgate.policy.rules import Rules
from hushgate.records.names import name_key
from hushgate.site.rules.editing import Membership, RuleUsage
from hushgate.web.routing import ApiRoute, Call

# Room for the IDs of 100,000 members.
MAX_AMENDMENT_BYTES = 8 * 2**20


class AmendmentResult(Struct):
    effects: tuple[Effect, ...]
    warnings: tuple[str, ...]
    applied: bool


class Candidate(Struct):
    id: str
    name: str
    employee_id: str | None
    is_member: bool


@ApiRoute("GET rules", "viewer", schema=Rules)
def read_rules(call: Call) -> Plain:
    """The `[rules]` of site.toml: `timezone`, `holidays`, `groups`, and schedules in `doors`."""
    return {"timezone": None, "doors": {}} | call.site.rules_table()[0]


@ApiRoute("GET rules/usage", "viewer")
def read_rule_usage(call: Call) -> RuleUsage:
    """The doors that a rule can name, each group's number of members, and likely mistakes."""
    return call.site.rule_usage()


@ApiRoute("GET rules/members", "admin", per_minute=120)
def list_candidates(call: Call, *, group: str = "") -> list[Candidate]:
    """Everyone who has not been offboarded, in name order, and whether they are in `group`."""
    key, people = name_key(group), call.site.store.people()
    return [
        Candidate(one.id, one.name, one.employee_id, key in map(name_key, one.groups))
        for one in sorted(people, key=lambda one: name_key(one.name))
        if not one.offboarded
    ]


@ApiRoute("PATCH rules", "admin", per_minute=120, max_bytes=MAX_AMENDMENT_BYTES)
def amend_rules(
    call: Call,
    *,
    before: Plain,
    after: Plain,
    members: Membership | None = None,
    dry_run: bool = False,
) -> AmendmentResult:
    """Apply what differs between `before`, the rules as you read them, and `after`.

    Others' changes are kept. If one is to the same group, schedule or time zone, the answer is
    `changed_meanwhile`. `effects` says who gains or loses access; `dry_run` saves nothing.
    A new group needs `doors`: a list, or null for every door. `members` moves people into or
    out of one group, which may be new.
    """
    change = call.site.amend_rules(before, after, members=members, dry_run=dry_run)
    return AmendmentResult(change.effects, change.warnings, change.applied)

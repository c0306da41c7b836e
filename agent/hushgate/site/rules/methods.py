"""`Site`'s methods that change groups, hours and holidays. `dry_run` only says who is affected."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any

from hushgate.device.door_rules import hash_of
from hushgate.site.base import SiteBase

if TYPE_CHECKING:
    from hushgate.site.rules.editing import RuleChange
    from hushgate.site.rules.usage import RuleUsage


class RuleMethods(SiteBase):
    def rules_table(self) -> tuple[dict[str, Any], str]:
        """Return `[rules]` as a dictionary, and its version."""
        from hushgate.site.rules.editing import as_plain

        rules = self.rules
        return as_plain(rules), hash_of(rules)

    def set_rules(
        self, table: Mapping[str, Any], *, dry_run: bool = False, if_version: str | None = None
    ) -> RuleChange:
        """Replace all of `[rules]`. With `if_version`, rules that have changed are refused."""
        from hushgate.site.rules.editing import edit_rules

        return edit_rules(
            self._kiosk, lambda _: dict(table), dry_run=dry_run, if_version=if_version
        )

    def amend_rules(
        self, before: Mapping[str, Any], after: Mapping[str, Any], *, dry_run: bool = False
    ) -> RuleChange:
        """Apply what differs between two tables, and keep what others have changed meanwhile."""
        from hushgate.site.rules.editing import edit_rules
        from hushgate.site.rules.merging import merged

        return edit_rules(self._kiosk, partial(merged, dict(before), dict(after)), dry_run=dry_run)

    def rule_usage(self) -> RuleUsage:
        from hushgate.site.rules.usage import rule_usage

        return rule_usage(self.device)

    def set_group(self, name: str, *, dry_run: bool = False, **changes: Any) -> RuleChange:
        """Add a group or change its `doors`, `hours` or `on_holidays`. None means all of them."""
        from hushgate.site.rules.editing import edit_rules, with_group

        return edit_rules(self._kiosk, partial(with_group, name, changes), dry_run=dry_run)

    def remove_group(self, name: str, *, dry_run: bool = False) -> RuleChange:
        from hushgate.site.rules.editing import edit_rules, without_group

        return edit_rules(self._kiosk, partial(without_group, name), dry_run=dry_run)

    def set_timezone(self, zone: str) -> RuleChange:
        from hushgate.site.rules.editing import edit_rules

        return edit_rules(self._kiosk, lambda rules: rules | {"timezone": zone}, dry_run=False)

    def set_holidays(self, *, add: Iterable[date] = (), remove: Iterable[date] = ()) -> RuleChange:
        from hushgate.site.rules.editing import edit_rules

        def edit(rules: dict[str, Any]) -> dict[str, Any]:
            return rules | {"holidays": sorted({*rules["holidays"], *add} - set(remove))}

        return edit_rules(self._kiosk, edit, dry_run=False)

"""`Site`'s access to those who work its console and API."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hushgate.site.base import SiteBase

if TYPE_CHECKING:
    from hushgate.site.operators import Operators


class OperatorMethods(SiteBase):
    @property
    def operators(self) -> Operators:
        from hushgate.site.operators import Operators

        return Operators(self.device)

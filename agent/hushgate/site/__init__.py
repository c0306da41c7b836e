"""`Site`, and the use cases behind it. Every front end calls only these."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Site"]

if TYPE_CHECKING:
    from hushgate.site.site import Site
else:
    # On first use, so that a `LogReader` does not load every use case.
    def __getattr__(name: str) -> object:
        if name != "Site":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module("hushgate.site.site").Site

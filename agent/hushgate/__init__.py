"""Biometric access control that stores only keyed digests. `api.py` lists the public names."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from hushgate.support.version import __version__ as __version__

if TYPE_CHECKING:
    from hushgate.api import *  # noqa: F403
else:
    # On first use, so that a command loads only the modules that it needs.
    def __getattr__(name: str) -> object:
        if name.isidentifier() and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        api = vars(import_module("hushgate.api"))
        public = {key: value for key, value in api.items() if not key.startswith("_")}
        if name != "__all__" and name not in public:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return sorted(public) if name == "__all__" else public[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__")})

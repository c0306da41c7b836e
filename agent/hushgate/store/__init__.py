"""The anchor store: one SQLite file. docs/store-format.md specifies it."""

from hushgate.store.records import Consent, Credential, Person
from hushgate.store.store import Store

__all__ = ["Consent", "Credential", "Person", "Store"]

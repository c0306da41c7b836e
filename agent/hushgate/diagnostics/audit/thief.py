"""A thief who has a store and its key, and tests a code against a record with all that is in it."""

import re
from base64 import b64decode
from collections.abc import Iterator, Sequence

from hushgate.credentials.badges import SECRET_BYTES, Badge
from hushgate.credentials.claims import Secret
from hushgate.matching.matcher import Matcher
from hushgate.rcph import Hasher
from hushgate.records.people import IssuedBadge, Person
from hushgate.store import Store
from hushgate.store.database import PAGE_BYTES
from hushgate.support.arrays import Floats

WRAPPING = re.compile(rb'"wrapped":"([A-Za-z0-9+/]{75}=)"')


class KeyThief:
    """The thief runs their own program, so no rule, revocation or lock-out stops them."""

    def __init__(self, store: Store, matcher: Matcher) -> None:
        self._store, self._matcher = store, matcher
        # A count for each credential, secret and code. A second theft repeats most tries.
        self._counts: dict[tuple[int, bytes | None, int], int] = {}
        self._scanned: tuple[object, list[bytes]] = None, []

    def hits(
        self, person: Person, codes: Sequence[Floats], badge: Badge | None = None
    ) -> list[int]:
        """Return each code's most hits on the person's digests, under any key that can be made.

        `badge` is one that was stolen too.
        """
        best, names = [0] * len(codes), [hash(code.tobytes()) for code in codes]
        for id_ in self._store.credentials_of(person):
            credential, anchor = self._store.credential(id_)
            # None stands for the site's own hashing key, with no salt.
            for secret in (None, *self._secrets(person, badge)):
                hasher: Hasher | None = None
                for place, code in enumerate(codes):
                    if (tried := (id_, secret, names[place])) not in self._counts:
                        salted = None if secret is None else Secret(credential.protection, secret)
                        hasher = hasher or self._hasher(salted, credential.salt)
                        probe = hasher.probe(code)
                        self._counts[tried] = probe.count(probe.hits(anchor))
                    best[place] = max(best[place], self._counts[tried])
        return best

    def _hasher(self, secret: Secret | None, salt: bytes) -> Hasher:
        return self._matcher.salted_hasher(secret, salt) if secret else self._matcher.hasher

    def _secrets(self, person: Person, badge: Badge | None) -> Iterator[bytes]:
        """Yield whatever would be the record secret if the site kept more than it should."""
        yield from (b"", *([badge.secret] if badge else []))
        for issued in person.badges:
            # In a wrapping, the secret lies between the nonce and an authenticator of its size.
            yield from (issued.tag, issued.wrapped[-2 * SECRET_BYTES : -SECRET_BYTES])
            if secret := _unwrap(Badge(issued.tag.ljust(SECRET_BYTES)), issued.wrapped, person):
                yield secret
        if badge:
            wrappings = {*self._wrappings_in_pages(), *(one.wrapped for one in person.badges)}
            yield from filter(None, (_unwrap(badge, one, person) for one in wrappings))

    def _wrappings_in_pages(self) -> list[bytes]:
        """Read every page, free ones too, where a cancelled badge's wrapping might linger."""
        if (revision := self._store.revision()) != self._scanned[0]:
            with self._store.transaction() as connection:
                starts = range(0, connection.pragma("page_count") * PAGE_BYTES, PAGE_BYTES)
                pages = (connection.read("main", 0, start, PAGE_BYTES)[1] for start in starts)
                found = [b64decode(one) for page in pages for one in WRAPPING.findall(page)]
            self._scanned = revision, found
        return self._scanned[1]


def _unwrap(badge: Badge, wrapped: bytes, person: Person) -> bytes | None:
    return badge.unwrap(IssuedBadge(0, person.consent.time, 0, badge.tag, wrapped), person.id)

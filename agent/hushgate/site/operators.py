"""Keeps operators and API tokens in the store. It holds only hashes of their secrets."""

import secrets
import unicodedata
from datetime import datetime, timedelta
from functools import cache
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace
from nacl import pwhash
from nacl.exceptions import InvalidkeyError

from hushgate.device.context import DeviceContext
from hushgate.errors import RefusedError, UsageError
from hushgate.records.names import clean_name, name_key
from hushgate.site.base import SiteBase

# Each may do all that the one before it may.
Role = Literal["viewer", "desk", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
Kind = Literal["operator", "token"]

MAX_ACCOUNTS = 200
MAX_NAME = 48
MIN_PASSWORD, MAX_PASSWORD = 12, 256
INVITATION_LIFE = timedelta(hours=24)
TOKEN_PREFIX = "hg_"
TOKEN_SUFFIX = " (token)"
FIRST_ADMIN = "first admin"


class Operator(Struct, frozen=True):
    """A person with a password, or a program with a token."""

    name: str
    role: Role
    kind: Kind
    created: datetime
    # When their password was set. It is None until then, and a new one ends their sign-ins.
    password_set: datetime | None = None

    def may_act_as(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    @property
    def logged_as(self) -> str:
        return self.name + TOKEN_SUFFIX if self.kind == "token" else self.name

    @property
    def with_role(self) -> str:
        return f"{self.name} ({self.role})"


class Account(Struct, frozen=True):
    operator: Operator
    password: str | None = None  # Its Argon2id hash.
    # The keyed hash of a token, or of a link's secret, which lapses at `link_ends`.
    secret: bytes = b""
    link_ends: datetime | None = None


class FirstAdminLink(Struct, frozen=True):
    secret: bytes
    link_ends: datetime


class Operators:
    def __init__(self, device: DeviceContext) -> None:
        self._device, self._documents = device, device.store.documents

    def all(self, kind: Kind) -> list[Operator]:
        found = (self._in_site_zone(one.operator) for one in self._accounts(kind))
        return sorted(found, key=lambda one: name_key(one.name))

    def named(self, name: str) -> Operator | None:
        account = self._find("operator", name)
        return account.operator if account else None

    def logged_as(self, name: str) -> Operator | None:
        """Return the operator or token that has this name in the log."""
        kind: Kind = "token" if name.endswith(TOKEN_SUFFIX) else "operator"
        account = self._find(kind, name.removesuffix(TOKEN_SUFFIX))
        return account.operator if account else None

    def add_token(self, name: str, role: Role) -> str:
        """Return the token. It cannot be shown again."""
        token = TOKEN_PREFIX + secrets.token_hex(32)
        with self._device.changes.changing() as note:
            holder = self._new("token", name, role)
            self._save(Account(holder, secret=self._hash(token)))
            note("token_added", subject=holder.with_role)
        return token

    def with_token(self, token: str) -> Operator | None:
        account = self._with_secret("token", token)
        return account.operator if account else None

    def invite(self, name: str, role: Role) -> str:
        """Add an operator, and return the secret of the link at which they set a password."""
        with self._device.changes.changing() as note:
            operator = self._new("operator", name, role)
            note("operator_added", subject=operator.with_role)
            return self._new_link(Account(operator))

    def invite_again(self, name: str) -> str:
        """Return the secret of a new link. Their password works until they have used it."""
        with self._device.changes.changing() as note:
            account = self._require("operator", name)
            note("operator_invited", subject=account.operator.with_role)
            return self._new_link(account)

    def invite_first_admin(self) -> str | None:
        """Return the secret of a link that makes an admin, or None if one can already sign in."""
        with self._device.store.transaction(write=True):
            if self._admins():
                return None
            secret, ends = secrets.token_urlsafe(), self._device.clock.now() + INVITATION_LIFE
            self._documents.put(FIRST_ADMIN, FirstAdminLink(self._hash(secret), ends))
        return secret

    def invited(self, secret: str) -> Operator | None:
        """Return whom a link is for, or None for the first admin's link. Refuse any other."""
        now, account = self._device.clock.now(), self._with_secret("operator", secret)
        if account and account.link_ends and now < account.link_ends:
            return account.operator
        for link in self._documents.matching(FIRST_ADMIN, FirstAdminLink):
            is_right = secrets.compare_digest(link.secret, self._hash(secret))
            if is_right and now < link.link_ends and not self._admins():
                return None
        hint = "Ask an admin for a new one, or run `hushgate operator link NAME`."
        raise RefusedError("bad_link", "This link has been used, replaced or has lapsed.", hint)

    def accept(self, secret: str, password: str, name: str = "") -> Operator:
        """Use a link up, and set its operator's password. Only the first admin gives a `name`."""
        self.invited(secret)  # Refuse a bad link before the slow hashing.
        hashed = _hash_password(password)
        with self._device.changes.changing() as note:
            operator = self.invited(secret) or self._new("operator", name, "admin")
            operator = replace(operator, password_set=self._device.clock.now())
            self._save(Account(operator, hashed))
            if operator.role == "admin":
                self._documents.delete(FIRST_ADMIN)
            note("password_set", subject=operator.with_role)
        return operator

    def with_password(self, name: str, password: str) -> Operator | None:
        """Return the operator, or None. An unknown name takes as long as a wrong password."""
        account = self._find("operator", name)
        hashed = account.password if account else None
        try:
            pwhash.argon2id.verify((hashed or _decoy_hash()).encode(), _as_bytes(password))
        except InvalidkeyError:
            return None
        return account.operator if account and hashed else None

    def set_password(self, name: str, password: str) -> Operator:
        hashed = _hash_password(password)
        with self._device.changes.changing() as note:
            operator = self._require("operator", name).operator
            operator = replace(operator, password_set=self._device.clock.now())
            self._save(Account(operator, hashed))
            note("password_set", subject=operator.with_role)
        return operator

    def set_role(self, name: str, role: Role) -> Operator:
        with self._device.changes.changing() as note:
            account = self._require("operator", name)
            if _checked(role) != "admin":
                self._require_another_admin(account.operator)
            self._save(replace(account, operator=(changed := replace(account.operator, role=role))))
            note("role_changed", subject=f"{changed.name} ({account.operator.role} to {role})")
        return self._in_site_zone(changed)

    def remove(self, kind: Kind, name: str) -> Operator:
        with self._device.changes.changing() as note:
            operator = self._require(kind, name).operator
            self._require_another_admin(operator)
            self._documents.delete(self._document(kind, operator.name))
            note(f"{kind}_removed", subject=operator.with_role)
        return self._in_site_zone(operator)

    def _in_site_zone(self, operator: Operator) -> Operator:
        zone, when_set = self._device.config.rules().zone, operator.password_set
        created = operator.created.astimezone(zone)
        return replace(
            operator, created=created, password_set=when_set and when_set.astimezone(zone)
        )

    def _new(self, kind: Kind, name: str, role: Role) -> Operator:
        name = clean_name(name)
        if len(name) > MAX_NAME or name_key(name).endswith("(token)"):
            problem = f'The name has at most {MAX_NAME} characters, and does not end in "(token)".'
            raise UsageError("bad_name", problem, "Choose another.")
        if self._find(kind, name):
            raise RefusedError("name_taken", f"The {kind} {name} exists.", "Choose another name.")
        if len(self._accounts(kind)) >= MAX_ACCOUNTS:
            problem = f"A site has at most {MAX_ACCOUNTS} {kind}s."
            raise UsageError("too_large", problem, "Remove one first.")
        return Operator(name, _checked(role), kind, self._device.clock.whole_seconds())

    def _new_link(self, account: Account) -> str:
        secret, ends = secrets.token_urlsafe(), self._device.clock.now() + INVITATION_LIFE
        self._save(replace(account, secret=self._hash(secret), link_ends=ends))
        return secret

    def _admins(self) -> list[Operator]:
        """Return the admins who can sign in."""
        everyone = (one.operator for one in self._accounts("operator"))
        return [one for one in everyone if one.role == "admin" and one.password_set]

    def _require_another_admin(self, operator: Operator) -> None:
        if self._admins() == [operator]:
            problem = f"{operator.name} is the only admin."
            raise RefusedError("last_admin", problem, "Make another admin first.")

    def _accounts(self, kind: Kind) -> list[Account]:
        return self._documents.matching(f"{kind} *", Account)

    def _find(self, kind: Kind, name: str) -> Account | None:
        return next(iter(self._documents.matching(self._document(kind, name), Account)), None)

    def _require(self, kind: Kind, name: str) -> Account:
        if account := self._find(kind, name):
            return account
        raise UsageError(f"unknown_{kind}", f"There is no {kind} {name}.", "Check the list.")

    def _with_secret(self, kind: Kind, secret: str) -> Account | None:
        wanted = self._hash(secret)
        found = (one for one in self._accounts(kind) if secrets.compare_digest(one.secret, wanted))
        return next(found, None)

    def _save(self, account: Account) -> None:
        self._documents.put(self._document(account.operator.kind, account.operator.name), account)

    @staticmethod
    def _document(kind: Kind, name: str) -> str:
        """The name is in hexadecimal, since documents are found by a pattern."""
        return f"{kind} {_as_bytes(name_key(name)).hex()}"

    def _hash(self, secret: str) -> bytes:
        """The hash uses the site key, so rotating the key withdraws every token and link."""
        return self._device.key.tag("hushgate operator secret", _as_bytes(secret))


class OperatorMethods(SiteBase):
    @property
    def operators(self) -> Operators:
        """The people and programs that may use the console and the API."""
        return Operators(self.device)


def _checked(role: Role) -> Role:
    if role not in ROLES:
        raise UsageError("bad_role", "There is no such role.", f"Use {', '.join(ROLES)}.")
    return role


def _as_bytes(text: str) -> bytes:
    return unicodedata.normalize("NFKC", text).encode(errors="surrogatepass")


def _hash_password(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD or len(set(password)) < 5:
        problem = f"A password has {MIN_PASSWORD} to {MAX_PASSWORD} characters, and some variety."
        raise UsageError("weak_password", problem, "Three or four unrelated words do well.")
    return pwhash.argon2id.str(_as_bytes(password)).decode()


@cache
def _decoy_hash() -> str:
    return _hash_password(secrets.token_hex())

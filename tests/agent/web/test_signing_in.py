"""Passwords, links, tokens and sign-ins."""

import pytest

from hushgate import RefusedError, UsageError
from hushgate.policy.throttle import FREE_FAILURES
from hushgate.web.console import SIGN_IN_IDLE, SIGN_IN_LIFE
from tests.console import PASSWORD

OWN_PAGE = {"X-Hushgate-Console": "1"}


def sign_in(console, name, password=PASSWORD):
    client = console.client()
    client.headers.update(OWN_PAGE)
    return client, client.post("session", json={"name": name, "password": password})


def role_of(client):
    operator = client.get("session").json()["operator"]
    return operator and operator["role"]


@pytest.mark.parametrize("name", ["desk", "nobody"])
def test_guessing_is_throttled_alike_for_known_and_unknown_names(console, name):
    answers = [sign_in(console, name, "wrong")[1] for _ in range(FREE_FAILURES)]
    assert {one.json()["reason"] for one in answers} == {"wrong_password"}
    assert sign_in(console, name.upper())[1].status_code == 429
    console.site.device.clock.advance(31)
    assert sign_in(console, name)[1].status_code == (200 if name == "desk" else 401)


def test_a_sign_in_ends_when_idle_and_in_the_end_however_busy(console):
    clock = console.site.device.clock
    idle, busy = (sign_in(console, "desk")[0] for _ in range(2))
    step = SIGN_IN_IDLE * 2 / 3
    for passed in range(1, round(SIGN_IN_LIFE / step)):
        clock.advance(step)
        assert role_of(busy) == "desk"
        assert passed != 2 or role_of(idle) is None
    clock.advance(step)
    assert role_of(busy) is None


def test_a_new_role_password_or_removal_applies_at_once(console):
    operators = console.site.operators
    first, second = (sign_in(console, "desk")[0] for _ in range(2))
    operators.set_role("desk", "viewer")
    assert role_of(first) == "viewer"
    change = {"password": PASSWORD, "new_password": "some other words now"}
    assert first.put("session/password", json=change).status_code == 200
    assert (role_of(first), role_of(second)) == ("viewer", None)
    operators.remove("operator", "desk")
    assert role_of(first) is None


def test_signing_out_ends_the_cookie_at_the_server(console):
    client, _ = sign_in(console, "admin")
    copy = console.client()
    copy.cookies = client.cookies
    client.delete("session")
    assert role_of(copy) is None


def test_a_token_is_shown_once_stored_hashed_and_can_be_withdrawn(console, run):
    token = run("token", "add", "payroll", "--role", "desk").stdout.split()[-1]
    client = console.client()
    client.headers["Authorization"] = f"Bearer {token}"
    assert role_of(client) == "desk"
    stored = console.site.store.documents._database.select("SELECT record FROM documents")
    assert token.removeprefix("hg_") not in str(stored) + run("token", "list", "--json").stdout
    assert run("token", "remove", "Payroll").exit_code == 0
    assert client.get("openapi.json").status_code == 401


def test_the_first_admins_link_works_once_and_only_while_there_is_none(kiosk):
    operators = kiosk.operators
    replaced, secret = operators.invite_first_admin(), operators.invite_first_admin()
    with pytest.raises(RefusedError, match="replaced"):
        operators.accept(replaced, PASSWORD, "Noor")
    with pytest.raises(UsageError, match="12 to 256"):
        operators.accept(secret, "short", "Noor")
    assert operators.accept(secret, PASSWORD, "Noor").role == "admin"
    assert operators._find("operator", "noor").password.startswith("$argon2id$")
    assert operators.invite_first_admin() is None
    with pytest.raises(RefusedError, match="used"):
        operators.accept(secret, PASSWORD, "Someone else")
    with pytest.raises(RefusedError, match="only admin"):
        operators.set_role("Noor", "desk")


def test_a_link_lapses_and_an_operator_with_no_password_cannot_sign_in(kiosk):
    secret = kiosk.operators.invite("a*", "admin")
    assert kiosk.operators.with_password("a*", "") is None
    assert kiosk.operators.with_token(secret) is None
    kiosk.device.clock.advance(24 * 3600)
    with pytest.raises(RefusedError, match="lapsed"):
        kiosk.operators.accept(secret, PASSWORD)


def test_rotating_the_key_withdraws_tokens_and_keeps_operators(kiosk):
    kiosk.operators.accept(kiosk.operators.invite("Noor", "desk"), PASSWORD)
    token = kiosk.operators.add_token("payroll", "admin")
    kiosk.rotate_key()
    assert kiosk.operators.with_token(token) is None
    assert kiosk.operators.with_password("Noor", PASSWORD).role == "desk"


def test_a_lock_out_says_when_it_ends_and_a_new_link_ends_it(console):
    for _ in range(FREE_FAILURES):
        sign_in(console, "desk", "wrong")
    for seconds in (30, 60):
        console.site.device.clock.advance(seconds)
        sign_in(console, "desk", "wrong")
    refusal = sign_in(console, "desk")[1]
    assert "Try again in 2 minutes" in refusal.json()["message"]
    assert 110 < int(refusal.headers["retry-after"]) <= 120
    console.client("admin").post("operators/link", json={"name": "Desk"})
    assert sign_in(console, "desk")[1].status_code == 200


def test_using_a_link_from_the_command_line_ends_a_lock_out(console):
    for _ in range(FREE_FAILURES):
        sign_in(console, "desk", "wrong")
    body = {"secret": console.site.operators.invite_again("desk"), "password": PASSWORD}
    console.client().post("session/acceptance", json=body)
    assert sign_in(console, "desk")[1].status_code == 200

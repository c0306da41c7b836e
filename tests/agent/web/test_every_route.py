"""Walks every route in the API's description, with no credentials and with each role."""

import re

import pytest

from hushgate.site.operators import ROLES

PUBLIC = {
    "GET session",
    "POST session",
    "POST session/link",
    "POST session/invitation",
    "POST session/acceptance",
}
# These are the policy itself, written apart from the routes' own declarations.
VIEWERS_MAY_SEND = re.compile(r"\w+ (session|jobs/|doctor|events/check)")
ONLY_ADMINS = re.compile(
    r"DELETE people/\{person_id\}$|\w+ (operators|tokens|.*backup)|(P\w+|DELETE) (rules|gates)"
)


@pytest.fixture
def routes(console):
    paths = console.client("viewer").get("openapi.json").json()["paths"]
    return {
        f"{method.upper()} {path.removeprefix('/api/v1/')}": route["x-role"]
        for path, methods in paths.items()
        for method, route in methods.items()
    }


def call(client, route, **options):
    method, path = route.split()
    # A body that no route accepts, so that a walk changes as little as it can.
    body = {} if method == "GET" else {"json": {"no such field": 1}}
    with client.stream(method, re.sub(r"\{.*?\}", "0" * 32, path), **body, **options) as response:
        return response


def test_the_declared_roles_follow_the_policy(routes):
    assert {route for route, role in routes.items() if role == "anyone"} == PUBLIC
    assert {"GET people", "DELETE people/{person_id}", "POST verify"} <= routes.keys()
    for route, role in routes.items():
        if ONLY_ADMINS.match(route):
            assert role == "admin", route
        elif not (route.startswith("GET") or VIEWERS_MAY_SEND.match(route)):
            assert role in ("desk", "admin"), route


@pytest.mark.slow
@pytest.mark.parametrize("role", [None, *ROLES])
def test_each_route_admits_only_its_roles(console, routes, role):
    client = console.client(role)
    for route in sorted(routes.keys() - PUBLIC):
        response = call(client, route)
        if role is None:
            assert response.status_code == 401, route
        elif ROLES.index(role) < ROLES.index(routes[route]):
            assert response.status_code == 403, route
        else:
            assert response.status_code not in (401, 403, 500), route
        assert response.headers["cache-control"] == "no-store", route


def test_no_route_answers_another_host_or_origin(console, routes):
    client = console.client("admin")
    for route in routes:
        assert call(client, route, headers={"Host": "rebound.example"}).status_code == 400, route
        assert call(client, route, headers={"Origin": "http://other.example"}).status_code == 403


def test_a_cookie_alone_changes_nothing(console, routes):
    client = console.client()
    secret = console.sign_in_link("admin").rpartition("/")[2]
    cookie = client.post("session/link", json={"secret": secret}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert client.get("people").status_code == 200
    for route in routes:
        assert route.startswith("GET") or call(client, route).status_code == 403, route

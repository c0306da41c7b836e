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


def test_every_route_refuses_an_unknown_query_field(console, routes):
    client = console.client("admin")
    for route in routes:
        method, path = re.sub(r"\{.*?\}", "0" * 32, route).split()
        with client.stream(method, path, params={"misspelt": 1}) as response:
            assert response.status_code == 400, route
            assert b"misspelt" in response.read(), route
    twice = client.get("people?status=suspended&status=active")
    assert (twice.status_code, "twice" in twice.text) == (400, True)


@pytest.mark.slow
def test_no_route_tells_a_viewer_a_card_or_whether_one_is_in_use(console, kiosk, routes):
    card, unused = "5984193", "5984194"
    cy = kiosk.add_person("Cy", card="1111111", card_alone=True)
    console.client("desk").patch(f"people/{cy.id}", json={"card": card})
    kiosk.events.append("granted", "card", door="front", person_id=cy.id)
    described = console.client("viewer").get("openapi.json").json()["paths"]
    # The stream has the rows of `events`, and never ends.
    paths = [one.split()[1] for one in routes if one.startswith("GET") and "stream" not in one]

    def leaks(client):
        for path in paths:
            url = path.replace("{person_id}", cy.id)
            if card in client.get(url).text:
                yield path
            for field in described[f"/api/v1/{path}"]["get"]["parameters"]:
                if field["in"] == "query":
                    answers = (client.get(url, params={field["name"]: n}) for n in (card, unused))
                    if len({one.text.replace(unused, card) for one in answers}) > 1:
                        yield f"{path}?{field['name']}"

    assert list(leaks(console.client("viewer"))) == []
    known_to_the_desk = {"people", "people?q", "people/{person_id}/export.html", "roster"}
    assert known_to_the_desk <= set(leaks(console.client("desk")))

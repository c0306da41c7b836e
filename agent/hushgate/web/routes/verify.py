"""Says who a picture shows."""

from msgspec.structs import asdict

from hushgate.credentials.badges import Badge
from hushgate.records.results import Verification
from hushgate.web.routing import MAX_PICTURE_BYTES, ApiRoute, Call, Input

SECRETS = ("X-Hushgate-Pin", "X-Hushgate-Badge")


class VerifyQuery(Input):
    name: str | None = None
    modality: str | None = None
    door: str | None = None
    dpi: float | None = None


@ApiRoute("POST verify", "desk", headers=SECRETS, max_bytes=MAX_PICTURE_BYTES, per_minute=120)
def verify(call: Call, query: VerifyQuery, body: bytes) -> Verification:
    """The body is an image, whatever its Content-Type. Every decision is answered with 200.

    `name` checks against one person alone, and may be their ID. `door` applies that door's rules,
    and opens nothing. A PIN, or the text of a badge, goes in its header and never in the address.
    """
    pin, badge_text = map(call.request.headers.get, SECRETS)
    badge = None if badge_text is None else Badge.require(badge_text)
    return call.site.verify(body, pin=pin, badge=badge, **asdict(query))

"""The sample prints that a demonstration offers to enrol."""

from pathlib import Path

from msgspec import Struct

from hushgate.demo.prints import FOLDER, SPARE
from hushgate.web.answers import HttpError
from hushgate.web.routing import ApiRoute, Call


class SampleFinger(Struct):
    """`enrol` and `door` are different impressions, as URLs relative to the API's base."""

    name: str
    enrol: list[str]
    door: list[str]


@ApiRoute("GET demo/prints", "viewer")
def list_sample_prints(call: Call) -> list[SampleFinger]:
    """Synthetic fingers that a new demonstration has not enrolled. Any other site answers 404."""
    if call.console.demo_screen is None:
        raise HttpError(404, "not_found", "Only a demonstration has sample prints.")
    return [SampleFinger(one.name, list(map(_url, one.enrol)), [_url(one.door)]) for one in SPARE]


@ApiRoute("GET demo/prints/{file}", "viewer", media_type="image/png")
def read_sample_print(call: Call, file: str) -> bytes:
    """One impression."""
    paths = {_url(path): path for finger in SPARE for path in (*finger.enrol, finger.door)}
    if call.console.demo_screen is None or not (path := paths.get(f"demo/prints/{file}")):
        raise HttpError(404, "not_found", "There is no such sample print.")
    return path.read_bytes()


def _url(path: Path) -> str:
    return "demo/prints/" + "-".join(path.relative_to(FOLDER).parts)

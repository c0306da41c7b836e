"""Runs the audit's thief on the demo's own records."""

from hushgate.credentials.badge_pictures import read_badge
from hushgate.demo.prints import FINGERS
from hushgate.diagnostics.audit.thief import KeyThief
from hushgate.encode.sampling import encode_file
from hushgate.site import Site


def try_print(site: Site, name: str, badge: str | None) -> tuple[int, int]:
    """Return the thief's hits with a fresh print of this person, and the hits of a match."""
    matcher, stolen = site.matcher(), read_badge(badge) if badge else None
    samples = encode_file(matcher.encoder, FINGERS[name].door, enrolling=False)
    codes = matcher.encoder.probe_codes(samples)
    hits = KeyThief(site.store, matcher).hits(site.person(name), codes, stolen)
    return max(hits), matcher.least_threshold(len(codes), is_claim=True)

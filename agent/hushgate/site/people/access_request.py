"""All that a site holds about one person, as a page that they can read."""

from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from html import escape

from hushgate.device.context import DeviceContext
from hushgate.records.views import PersonView
from hushgate.site.people.records import listing_of
from hushgate.store.lookup import require_person

STYLE = (
    "body{font:16px/1.5 sans-serif;max-width:48em;margin:2em auto;padding:0 1em}"
    "table{border-collapse:collapse;width:100%}"
    "td,th{border-bottom:1px solid #bbb;padding:.3em .6em;text-align:left}"
)
KINDS = {
    "granted": "Let in",
    "denied": "Refused",
    "admin": "Record changed",
    "alarm": "Alarm",
}
DIGESTS = (
    "No picture, video or fingerprint image is kept. Each entry below is a set of keyed digests "
    "that was computed from your samples. They are biometric data all the same, and are left out "
    "of this page because they would help someone to pose as you."
)


def access_request_page(device: DeviceContext, name: str) -> str:
    person = require_person(device.store, name)
    view, zone = listing_of(device, person).view(), device.config.rules().zone
    grace = device.config.settings.retention.grace_days
    credentials = [
        (one.finger or one.modality, one.mode, _local(one.enrolled, zone))
        for one in view.credentials
    ]
    events = [
        (_local(one.time, zone), KINDS.get(one.kind, one.kind), _words(one.reason), one.door or "")
        for one in device.events.read(person.id)
    ]
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            f"<title>Data about {escape(view.name)}</title><style>{STYLE}</style>",
            f"<h1>What this door system holds about {escape(view.name)}</h1>",
            f"<p>As of {_local(device.clock.now(), zone)}. All times are the site's.</p>",
            "<h2>Your record</h2>",
            _table(("Item", "Value"), view.in_words()),
            "<h2>Why, and for how long</h2>",
            _table(("Item", "Value"), _consent(view, zone)),
            f"<p>Your record is due to be erased {grace} days after you leave, or after your "
            "access or consent ends. Doors that admit you hold a copy, and so do backups until "
            "they are destroyed. Events then keep only a random ID.</p>",
            f"<h2>Your face and fingers</h2><p>{DIGESTS}</p>",
            _table(("What", "Mode", "Enrolled"), credentials),
            "<h2>Your events</h2>",
            _table(("When", "What", "How or why", "Door"), events),
        ]
    )


def _consent(view: PersonView, zone: tzinfo) -> list[tuple[str, str]]:
    consent = view.consent
    return [
        ("Purpose", consent.purpose),
        ("Notice", consent.notice or "none"),
        ("Your agreement was recorded", "yes" if consent.explicit else "no"),
        ("Since", _local(consent.time, zone)),
        ("Until", _local(consent.ends, zone) if consent.ends else "no end"),
    ]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = "".join(
        f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows
    )
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    return f"<table><tr>{head}</tr>{body}</table>" if body else "<p>None.</p>"


def _local(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}"


def _words(reason: str) -> str:
    return reason.replace("_", " ")

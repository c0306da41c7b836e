"""All that a site holds about one person, as a page that they can read."""

from hushgate.device.context import DeviceContext
from hushgate.site.people.records import listing_of
from hushgate.store.lookup import require_person
from hushgate.support.templates import render


def access_request_page(device: DeviceContext, name: str) -> str:
    person, zone = require_person(device.store, name), device.config.rules().zone
    return render(
        "site/people/access_request.html",
        person=listing_of(device, person).view(),
        events=device.events.read(person.id),
        grace_days=device.config.settings.retention.grace_days,
        now=device.clock.now(),
        local=lambda moment: f"{moment.astimezone(zone):%Y-%m-%d %H:%M}",
    )

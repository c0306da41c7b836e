"""Writes everyone as a roster that imports back with no change."""

from hushgate.device.context import DeviceContext
from hushgate.records.names import name_key
from hushgate.site.roster.values import as_cells
from hushgate.support.csv_writing import csv_lines

HEADINGS = {
    "name": "Name",
    "employee_id": "Employee ID",
    "status": "Status",
    "groups": "Groups",
    "starts": "Starts",
    "expires": "Expires",
    "card": "Card",
    "card_alone": "Card alone",
    "person_id": "Hushgate ID",
}


def export_roster(device: DeviceContext) -> str:
    zone = device.config.rules().zone
    people = sorted(device.store.people(), key=lambda one: (name_key(one.name), one.number))
    rows = (as_cells(person, zone) for person in people)
    return "".join(csv_lines(HEADINGS.values(), ([row[key] for key in HEADINGS] for row in rows)))

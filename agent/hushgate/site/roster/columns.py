"""Decides what each column of a roster means."""

import re
from collections.abc import Mapping

from hushgate.errors import UsageError
from hushgate.records.names import name_key
from hushgate.site.roster.results import RosterColumn
from hushgate.site.roster.values import INACTIVE_WORDS, STATUSES, squeezed
from hushgate.support.csv_reading import TextTable

SYNONYMS = {
    "name": "name fullname person employee employeename staffname displayname cardholder "
    "cardholdername membername",
    "first": "first firstname givenname forename legalfirstname",
    "last": "last lastname surname familyname legallastname",
    "employee_id": "employeeid employeeno employeenumber empid empno staffid staffno staffnumber "
    "personnelno personnelnumber payrollno payrollnumber workerid",
    "groups": "group groups accessgroup accessgroups accesslevel accesslevels",
    "starts": "start starts startdate from validfrom activefrom activation activationdate",
    "expires": "end ends enddate expires expiry expirydate expiration expirationdate until "
    "validuntil validto",
    "last_day": "lastday lastworkingday lastdayworked terminationdate dateoftermination termdate "
    "leavingdate dateofleaving dateleft exitdate separationdate employmentenddate contractend "
    "contractenddate deactivationdate",
    "status": "status employmentstatus employeestatus workerstatus cardstatus badgestatus "
    "credentialstatus cardholderstatus userstatus accountstatus active isactive enabled",
    "inactive": "inactive suspended terminated termd leaver blocked deactivated",
    "card": "card cardnumber cardno cardid badge badgenumber badgeno badgeid fob fobnumber fobno",
    "facility": "facility facilitycode sitecode fc",
    "card_alone": "cardalone cardonly badgeonly",
    "photo": "photo photos photofile photofilename picture image imagefile",
    "person_id": "hushgateid",
}
FIELDS = {heading: field for field, headings in SYNONYMS.items() for heading in headings.split()}
IGNORE = "ignore"
# Each of these can only take access away, so several columns may hold one.
REPEATABLE = ("status", "inactive", "last_day")
MAY_END_ACCESS = re.compile(
    r"status|termin|\bterm(d|ed)?\b|leav(er|ing)|on leave|\bleft\b|activ(?!it)|abled|suspen|expir"
    r"|resign|retire|\bexit|separat|depart(ed|ure)|dismiss|revo[kc]|block|\blocked|\blost\b|stolen"
    r"|\bend(s|ed|date)?\b|until|\bvalid|\blast.*day|employed|deleted|archived|offboard|cancel"
)
HARMLESS = re.compile(r"marital|tax|veteran|terminal")

Columns = Mapping[str, str | None]


class Headings:
    """Gives headings their fields: the user's choice, or else a guess."""

    def __init__(self, chosen: Columns | None = None) -> None:
        self._typed = {name_key(heading): heading for heading in chosen or {}}
        self._chosen = {name_key(one): field or IGNORE for one, field in (chosen or {}).items()}
        if unknown := sorted(set(self._chosen.values()) - {*SYNONYMS, IGNORE}):
            raise UsageError(
                "bad_column", f"There is no field {unknown[0]!r}.", f"Use {', '.join(SYNONYMS)}."
            )

    def is_known(self, cell: str) -> bool:
        """Return True if a cell looks like a heading. "Active" is more often a value."""
        guessed = _guess(cell) and squeezed(cell) not in STATUSES
        return bool(guessed) or name_key(cell) in self._chosen

    def columns(self, table: TextTable) -> list[RosterColumn]:
        headings = [one or f"Column {at + 1}" for at, one in enumerate(table.header)]
        if absent := sorted(self._typed.keys() - set(map(name_key, headings))):
            problem = f"No column is headed {self._typed[absent[0]]}."
            raise UsageError("bad_column", problem, f"The file has: {', '.join(headings)}.")
        taken = set(self._chosen.values()) - set(REPEATABLE)
        columns = []
        for at, heading in enumerate(headings):
            if (field := self._chosen.get(name_key(heading))) or (
                (field := _guess(heading)) and field not in taken
            ):
                columns.append(RosterColumn(heading, field))
            else:
                values = {row.cells[at] for row in table.rows}
                columns.append(RosterColumn(heading, None, _may_end_access(heading, values)))
        return columns


def places(columns: list[RosterColumn]) -> dict[str, list[int]]:
    """Return the columns of each field, or raise if they do not make a roster."""
    found: dict[str, list[int]] = {}
    for at, column in enumerate(columns):
        if column.field and column.field != IGNORE:
            same = found.setdefault(column.field, [])
            if same and column.field not in REPEATABLE:
                problem = (
                    f"The columns {columns[same[0]].heading} and {column.heading} mean the same."
                )
                raise UsageError("bad_roster", problem, "Remove, rename or ignore one.")
            same.append(at)
    halves = len({"first", "last"} & found.keys())
    if halves == 1 and "name" in found:
        problem = "The Name column may hold only half a name."
        raise UsageError("bad_roster", problem, "Use First name and Last name.")
    if halves == 1 or not (halves or found.keys() & {"name", "employee_id", "person_id"}):
        hint = "Head one Name, or two First name and Last name, or map a column to name."
        raise UsageError("bad_roster", "No column holds names.", hint)
    if undecided := [column.heading for column in columns if column.needs_choice]:
        raise UsageError(
            "unmapped_column",
            f"These columns may say who must not get in: {', '.join(undecided)}.",
            "Map each to status, inactive, last_day or expires, or ignore it.",
        )
    return found


def _guess(heading: str) -> str | None:
    return FIELDS.get(squeezed(re.sub(r"\([^()]*\)", "", heading).replace("#", "no")))


def _may_end_access(heading: str, values: set[str]) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", heading).casefold()
    if MAY_END_ACCESS.search(words) and not HARMLESS.search(words):
        return any(values)
    return any(squeezed(value) in INACTIVE_WORDS for value in values)

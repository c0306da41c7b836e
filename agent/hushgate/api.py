"""The public names: all that is imported here. `hushgate` loads this when one is first used."""

# mypy: implicit-reexport
# ruff: noqa: F401

from hushgate.backup.restore import Restoration
from hushgate.backup.save import Backup
from hushgate.config.site import EncoderSettings
from hushgate.credentials.badges import Badge
from hushgate.credentials.keypad_codes import is_easy_to_guess
from hushgate.crypto.custody import Custody, Sealing
from hushgate.device.problems import Problem
from hushgate.diagnostics.audit.study import Audit
from hushgate.diagnostics.calibration import Measurement
from hushgate.diagnostics.doctor import Check, Expectation, Remaining, Report
from hushgate.diagnostics.health import Health
from hushgate.door_control.client import DoorResult, DoorStatus
from hushgate.errors import (
    HushgateError,
    NoMatchError,
    RefusedError,
    SiteError,
    UnusableSampleError,
    UsageError,
)
from hushgate.events import Event
from hushgate.login import Prover
from hushgate.matching.capture_check import CaptureTable
from hushgate.policy.effects import Effect
from hushgate.records.people import (
    BadgeView,
    Consent,
    Credential,
    CredentialView,
    Person,
    PersonChanges,
    PersonView,
)
from hushgate.records.results import (
    Decision,
    Enrolment,
    Enrolments,
    FailedEnrolment,
    Listing,
    NewBadge,
    Notice,
    Removal,
    Skipped,
    Verification,
)
from hushgate.site import Site
from hushgate.site.history.attendance import Attendance, attendance_csv
from hushgate.site.history.log import Arrivals, HistoryPage, HistoryRow, LogCheck, history_csv
from hushgate.site.keys import Rotation
from hushgate.site.people.changes import parse_person_fields
from hushgate.site.roster.importing import FieldChange, RosterChange, RosterPreview, RosterResult
from hushgate.site.roster.photos import RosterPhoto
from hushgate.site.roster.reading import RosterColumn, RowFault
from hushgate.site.rules.editing import RuleChange
from hushgate.site.rules.why import DoorAnswer
from hushgate.support.clock import Clock
from hushgate.support.core_dumps import forbid_core_dumps
from hushgate.support.operator import acting_as
from hushgate.support.paths import throw_away_folder
from hushgate.sync.gates import Exposure
from hushgate.sync.kiosk_end import GateStatus, RevocationStatus
from hushgate.sync.messages import Transfer
from hushgate.sync.pairing import Candidate

"""Biometric access control that stores only keyed digests."""

from hushgate.custody import Custody, Sealing
from hushgate.errors import (
    HushgateError,
    NoMatchError,
    RefusedError,
    SiteError,
    UnusableSampleError,
    UsageError,
)
from hushgate.results import Decision, Enrolment, FailedEnrolment, Listing, Skipped, Verification
from hushgate.site import Site
from hushgate.store import Person

__version__ = "0.1.0"

__all__ = [
    "Custody",
    "Decision",
    "Enrolment",
    "FailedEnrolment",
    "HushgateError",
    "Listing",
    "NoMatchError",
    "Person",
    "RefusedError",
    "Sealing",
    "Site",
    "SiteError",
    "Skipped",
    "UnusableSampleError",
    "UsageError",
    "Verification",
]

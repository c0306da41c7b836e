"""`Site` has a method for each thing that a front end can do. Each lives with its feature."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Self

from hushgate.crypto.custody import Passphrase
from hushgate.device.provisioning import provision
from hushgate.site.doors import DoorMethods
from hushgate.site.enrolment.badges import BadgeMethods
from hushgate.site.enrolment.batches import BatchMethods
from hushgate.site.enrolment.enrolling import EnrolmentMethods
from hushgate.site.enrolment.form import FormMethods
from hushgate.site.enrolment.more_samples import MoreSamplesMethods
from hushgate.site.enrolment.protection import ProtectionMethods
from hushgate.site.gates import GateMethods
from hushgate.site.history.attendance import AttendanceMethods
from hushgate.site.history.log import LogMethods
from hushgate.site.keys import KeyMethods
from hushgate.site.operators import OperatorMethods
from hushgate.site.people.leaving import LeavingMethods
from hushgate.site.roster.importing import RosterMethods
from hushgate.site.rules.editing import RuleMethods
from hushgate.site.rules.why import WhyMethods
from hushgate.site.upkeep import DiagnosticMethods
from hushgate.site.verifying import VerifyMethods
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.paths import PathLike, site_folder
from hushgate.support.text import ignore


class Site(
    EnrolmentMethods,
    BatchMethods,
    FormMethods,
    BadgeMethods,
    MoreSamplesMethods,
    ProtectionMethods,
    VerifyMethods,
    LeavingMethods,
    RosterMethods,
    RuleMethods,
    DoorMethods,
    WhyMethods,
    LogMethods,
    AttendanceMethods,
    GateMethods,
    KeyMethods,
    OperatorMethods,
    DiagnosticMethods,
):
    """A folder with settings, a key and a store. Models load on first use and stay loaded."""

    # Only on the object that `init` returns for a new site.
    recovery_code: str | None = None

    @classmethod
    def init(
        cls,
        folder: PathLike | None = None,
        *,
        modality: str,
        models: PathLike | None = None,
        liveness: PathLike | None = None,
        preset: str | None = None,
        announce: Callable[[str], None] = ignore,
        passphrase: Passphrase | None = None,
        migrate: bool = False,
        default_models: bool = False,
        allow_unproven: bool = False,
        walk_up: bool = False,
        show_code: Callable[[str], None] = ignore,
        clock: Clock = SYSTEM_CLOCK,
    ) -> Self:
        """Make a site, or add a modality to one. `announce` hears of any download first.

        With `models`, nothing is downloaded. `liveness` is a folder of liveness models to pin.
        `passphrase` opens a site that is already sealed by one. `migrate` lets other models or
        another preset stand beside those under which people are enrolled. `walk_up` allows
        enrolments with no badge, which a thief with the store and its key can recover.
        `default_models` goes back to Hushgate's own. `allow_unproven` installs a bundle that is
        uncalibrated, or did worse than the default.
        A new site has a `recovery_code`, which `show_code` hears before the key is saved.
        """
        folder = site_folder(folder)
        passphrase = cache(passphrase) if callable(passphrase) else passphrase
        models, liveness = (None if one is None else Path(one) for one in (models, liveness))
        recovery_code = provision(
            folder,
            modality,
            models,
            liveness,
            preset,
            announce,
            passphrase,
            migrate=migrate,
            default_models=default_models,
            allow_unproven=allow_unproven,
            walk_up=walk_up,
            show_code=show_code,
        )
        site = cls(folder, passphrase=passphrase, clock=clock)
        site.recovery_code = recovery_code
        return site

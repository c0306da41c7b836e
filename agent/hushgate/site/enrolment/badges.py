"""A badge's life after enrolment, and the removal of one credential. No sample is needed."""

import os
from pathlib import Path
from typing import Literal

from hushgate.capture import Source
from hushgate.credentials import issuing
from hushgate.credentials.badge_pictures import Caption, as_badge, badge_png
from hushgate.credentials.badges import Badge
from hushgate.credentials.lettering import unprintable_notice
from hushgate.errors import UsageError
from hushgate.records.people import BadgeView, Credential, Person
from hushgate.records.results import NewBadge, Notice, Removal
from hushgate.site.people.records import RecordMethods
from hushgate.support.files import write_private
from hushgate.support.paths import PathLike

# A PNG file to write, or True to return the badge in the result.
Destination = PathLike | Literal[True]
HG1_UNCHECKED = Notice(
    "hg1_unchecked",
    "Only a sample can confirm an HG1 badge. Try this at a door before relying on it.",
)


class BadgeMethods(RecordMethods):
    def badges(self, name: str) -> tuple[BadgeView, ...]:
        return self.person_view(name).badges

    def which_badge(self, name: str, badge: Source | Badge) -> BadgeView:
        """Return the one of their badges that this is, so that another can be cancelled."""
        issued = issuing.vouch(self.store, self.person(name), as_badge(badge)).badge
        assert issued
        return BadgeView(issued.number, issued.issued.astimezone(self.timezone))

    def add_badge(self, name: str, with_badge: Source | Badge, out: Destination = True) -> NewBadge:
        """Issue another badge, such as one for a phone. One of their present badges vouches."""
        device, present, new = self._kiosk, as_badge(with_badge), Badge.new()
        check_badge_file(out, self.folder, may_exist=False)
        with device.changes.changing() as note:
            person = self.person(name)
            secret = issuing.vouch(self.store, person, present).value
            person = issuing.record_badges(self.store, person)
            person = issuing.issue(self.store, person, new, secret, device.clock.whole_seconds())
            picture, text = hand_over(new, person, out)
            note("badge_added", person.id)
        notices = (HG1_UNCHECKED if present.person_id else None, unprintable_notice(person.name))
        warnings = tuple(filter(None, notices))
        return NewBadge(person, person.badges_issued, picture, text, warnings)

    def cancel_badge(self, name: str, number: int | None = None) -> Removal:
        """Cancel one of their badges, or all. The last one takes its digests with it."""
        with self._shutting_out() as note:
            person = self.person(name)
            numbers = [one.number for one in issuing.live_badges(self.store, person)]
            if not numbers or number not in (None, *numbers):
                which = "badge" if number is None else f"badge number {number}"
                hint = f"They have: {', '.join(map(str, numbers))}." if numbers else ""
                raise UsageError("unknown_badge", f"{person.name} has no {which}.", hint)
            now = self.device.clock.whole_seconds()
            removal = Removal(*issuing.cancel(self.store, person, now, number))
            note("badge_cancelled", person.id)
        return removal

    def remove_credential(self, name: str, what: str) -> Removal:
        """Erase their `face`, one `finger` such as `right-index`, or all that their `pin` salts.

        A badge that then covers nothing is cancelled.
        """
        store, now = self.store, self.device.clock.whole_seconds()
        with self._shutting_out() as note:
            person = issuing.record_badges(store, self.person(name))
            erased = _named(person, store.credentials_of(person), what.strip().lower())
            for credential_id in erased:
                store.erase_credential(person, credential_id, now)
            note("credential_erased", person.id)
            cancelled: tuple[int, ...] = ()
            if not issuing.badge_credentials(store, person):
                person, cancelled, _ = issuing.cancel(store, person, now)
            if cancelled:
                note("badge_cancelled", person.id)
            person = store.save_person(person)
        return Removal(person, cancelled, tuple(erased.values()))


def check_badge_file(destination: Destination | None, site: Path, *, may_exist: bool) -> None:
    if destination is None or destination is True:
        return
    path = Path(destination)
    if path.suffix.lower() != ".png" or not path.parent.is_dir() or path.is_dir():
        raise UsageError("bad_path", "A badge needs a .png file in a folder that exists.")
    refuse_site_folder(path.parent, site)
    if os.path.lexists(path) and not may_exist:
        raise UsageError("bad_path", f"{path} exists, and may be a badge.", "Name a new file.")


def refuse_site_folder(path: Path, site: Path) -> None:
    if Path(os.path.realpath(path)).is_relative_to(site.resolve()):
        problem = "A badge that is kept in the site's folder is stolen with it."
        raise UsageError("bad_path", problem, "Write it elsewhere, print it and delete it.")


def hand_over(
    badge: Badge, person: Person, destination: Destination
) -> tuple[bytes | None, str | None]:
    """Write the badge to its file, or return its picture and text if it has none."""
    picture = badge_png(badge, Caption.of(person))
    if destination is True:
        return picture, badge.text()
    write_private(Path(destination), picture)
    return None, None


def _named(person: Person, held: dict[int, Credential], what: str) -> dict[int, Credential]:
    names = {id_: one.finger or one.modality for id_, one in held.items()}
    found = {id_: one for id_, one in held.items() if what in (names[id_], one.mode)}
    of_modality = {id_: one for id_, one in held.items() if one.modality == what}
    if not found and len({names[id_] for id_ in of_modality}) == 1:
        return of_modality
    if not found:
        choices = {*names.values(), *(one.mode for one in held.values() if one.mode == "pin")}
        problem = f"{person.name} has {'several of those' if of_modality else 'none of those'}."
        hint = f"Name one of: {', '.join(sorted(choices))}." if choices else ""
        raise UsageError("not_enrolled", problem, hint)
    return found

"""Finds and enrols the pictures of a roster's people."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from hushgate.capture import expand
from hushgate.device.context import DeviceContext
from hushgate.errors import HushgateError, SiteError, UsageError
from hushgate.records.names import name_key, spoken_key
from hushgate.records.people import Person
from hushgate.site.enrolment.enrolling import check_batch, enrol
from hushgate.site.enrolment.folders import files_by_owner
from hushgate.site.enrolment.request import EnrolmentRequest
from hushgate.site.roster.reading import RosterRow
from hushgate.support.paths import PathLike

Photos = PathLike | Mapping[str, bytes]
# Told the stage, "people" or "photos", how many are done, and how many there are.
RosterProgress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class RosterPhoto:
    """One person's pictures. `reason` is "enrolled", "to_enrol" in a dry run, or a failure."""

    line: int
    person: str
    person_id: str
    files: tuple[str, ...]
    reason: str = "to_enrol"
    message: str = ""
    exit_code: int = 0


class RosterPhotos:
    """A cell only ever chooses among the given pictures. It is never opened as a path."""

    def __init__(
        self, device: DeviceContext, photos: Photos, modality: str | None, *, consent: bool
    ) -> None:
        self._device, self._request = device, EnrolmentRequest(modality=modality, consent=consent)
        check_batch(device, self._request)
        self._modality = device.config.matcher(modality).modality
        self._sources: Mapping[str, bytes | Path] = (
            photos if isinstance(photos, Mapping) else _files_under(Path(photos))
        )
        self._by_owner = files_by_owner(self._sources)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for file in self._sources:
            self._by_name[name_key(_path(file).name)].append(file)
        self._lines: dict[str, int] = {}

    def wanted(self, row: RosterRow, person: Person) -> RosterPhoto | None:
        """Return the pictures to enrol, unless the person has none or needs none."""
        if person.suspended or person.offboarded:
            return None
        files = [self._named(cell) for cell in row.photos if cell] or self._named_after(person)
        for file in files:
            if (line := self._lines.setdefault(file, row.line)) != row.line:
                problem = f"The picture {file} also fits line {line}."
                raise UsageError("bad_photo", problem, "Name each picture by its employee ID.")
        held = self._device.store.credentials_of(person).values()
        if not files or any(one.modality == self._modality for one in held):
            return None
        return RosterPhoto(row.line, person.name, person.id, tuple(files))

    def enrol(self, wanted: list[RosterPhoto], progress: RosterProgress) -> list[RosterPhoto]:
        """One bad picture stops no others. A SiteError does."""
        results: list[RosterPhoto] = []
        for photo in wanted:
            progress("photos", len(results), len(wanted))
            request = replace(self._request, sources=[self._sources[file] for file in photo.files])
            try:
                enrolment = enrol(self._device, photo.person_id, request)
                message = " ".join(notice.message for notice in enrolment.warnings)
                results.append(replace(photo, reason="enrolled", message=message))
            except SiteError:
                raise
            except HushgateError as error:
                failure = replace(photo, reason=error.reason, message=str(error))
                results.append(replace(failure, exit_code=error.exit_code))
        progress("photos", len(results), len(wanted))
        return results

    def _named(self, cell: str) -> str:
        """The cell may hold a path on another machine, of which only the end still applies."""
        path = _path(cell)
        found = self._by_name.get(name_key(path.name), [])
        if len(found) > 1:
            found = [one for one in found if _path(one).parts[-2:] == path.parts[-2:]]
        if len(found) != 1:
            problem = f"photo: No single picture is called {path.name}."
            raise UsageError("bad_photo", problem, "Add the picture, or empty the cell.")
        return found[0]

    def _named_after(self, person: Person) -> list[str]:
        by_id = self._by_owner.get(spoken_key(person.employee_id)) if person.employee_id else None
        return by_id or self._by_owner.get(spoken_key(person.name), [])


def _path(text: str) -> PurePosixPath:
    return PurePosixPath(text.replace("\\", "/"))


def _files_under(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise UsageError("unreadable_folder", f"{folder} is not a folder.", "Check the path.")
    files = (file for file in expand([folder]) if isinstance(file, Path))
    return {str(file.relative_to(folder)): file.absolute() for file in files}

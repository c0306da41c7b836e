"""Finds and enrols the pictures of a roster's people."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from hushgate.capture import expand
from hushgate.device.context import DeviceContext
from hushgate.errors import UsageError
from hushgate.records.names import name_key, spoken_key
from hushgate.records.people import Person
from hushgate.records.results import Enrolment, FailedEnrolment, Notice
from hushgate.site.enrolment.batches import Batch, Entry
from hushgate.site.enrolment.folders import files_by_owner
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
        self, device: DeviceContext, photos: Photos, modality: str | None, batch: Batch
    ) -> None:
        self._device, self._batch = device, batch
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

    def check(self, wanted: list[RosterPhoto]) -> list[Notice]:
        return self._batch.check([photo.person for photo in wanted])

    def enrol(
        self, wanted: list[RosterPhoto], progress: RosterProgress
    ) -> tuple[list[RosterPhoto], bytes | None]:
        """Return how each fared, and a sheet that has no file. One bad picture stops no others."""

        def entries() -> Iterator[Entry]:
            for done, photo in enumerate(wanted):
                progress("photos", done, len(wanted))
                yield photo.person, photo.person_id, [self._sources[file] for file in photo.files]
            # Here, since `progress` may stop the import, which must not lose a sheet.
            progress("photos", len(wanted), len(wanted))

        results = self._batch.enrol(entries())
        return list(map(_outcome, wanted, results)), results.badge_sheet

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


def _outcome(photo: RosterPhoto, result: Enrolment | FailedEnrolment) -> RosterPhoto:
    if isinstance(result, FailedEnrolment):
        error = result.error
        return replace(photo, reason=error.reason, message=str(error), exit_code=error.exit_code)
    message = " ".join(notice.message for notice in result.warnings)
    return replace(photo, reason="enrolled", message=message)


def _path(text: str) -> PurePosixPath:
    return PurePosixPath(text.replace("\\", "/"))


def _files_under(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise UsageError("unreadable_folder", f"{folder} is not a folder.", "Check the path.")
    files = (file for file in expand([folder]) if isinstance(file, Path))
    return {str(file.relative_to(folder)): file.absolute() for file in files}

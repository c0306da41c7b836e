"""`Site`'s methods for spreadsheets of people."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from hushgate.records.names import name_key
from hushgate.site.base import SiteBase
from hushgate.support.paths import PathLike

if TYPE_CHECKING:
    from hushgate.site.roster.columns import Columns
    from hushgate.site.roster.photos import Photos
    from hushgate.site.roster.results import RosterPreview, RosterProgress, RosterResult


class RosterMethods(SiteBase):
    def roster(
        self,
        file: PathLike | bytes,
        *,
        dry_run: bool = False,
        add: bool = False,
        encoding: str = "utf-8-sig",
        date_order: Literal["dmy", "mdy"] | None = None,
        file_name: str = "The roster",
        sheet: str | None = None,
        columns: Columns | None = None,
        resume: bool = False,
        photos: Photos | None = None,
        modality: str | None = None,
        consent: bool = False,
        progress: RosterProgress | None = None,
    ) -> RosterResult:
        """Apply a CSV or .xlsx file whole, or not at all, and then enrol its `photos`.

        `columns` maps headings to fields, or to "ignore". `photos` is a folder, or maps file names
        to bytes. `progress` may be called while the store is held, so it must not use the site.
        """
        from hushgate.site.roster.importing import RosterOptions, apply_roster
        from hushgate.site.roster.photos import RosterPhotos
        from hushgate.site.roster.reading import RosterFile, read_roster

        kiosk = self._kiosk
        rows = read_roster(
            RosterFile(file, file_name, encoding, sheet),
            date_order=date_order,
            columns=columns,
            groups=set(map(name_key, self.rules.groups)),
        )
        given = None if photos is None else RosterPhotos(kiosk, photos, modality, consent=consent)
        options = RosterOptions(add, dry_run, resume, given, progress or (lambda *_: None))
        return apply_roster(kiosk, rows, options)

    def preview_roster(
        self,
        file: PathLike | bytes,
        *,
        encoding: str = "utf-8-sig",
        file_name: str = "The roster",
        sheet: str | None = None,
        columns: Columns | None = None,
    ) -> RosterPreview:
        """Return the headings, the field that each would fill, and the first few rows."""
        from hushgate.site.roster.reading import RosterFile, preview_roster

        return preview_roster(RosterFile(file, file_name, encoding, sheet), columns)

    def export_roster(self) -> str:
        """Return everyone as CSV, which `roster` reads back with no change. It holds cards."""
        from hushgate.site.roster.export import export_roster

        return export_roster(self.device)

"""Measures the time and memory that `hushgate roster` takes over small files with vast contents."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook

SPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
TEXTS_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
HEADER = '<row><c t="inlineStr"><is><t>Name</t></is></c></row>'


def workbook(rows: str, texts: str = "", after: str = "") -> bytes:
    """Return a workbook with this XML as its rows and its shared texts."""
    empty, content = BytesIO(), BytesIO()
    Workbook().save(empty)
    with ZipFile(empty) as source, ZipFile(content, "w", ZIP_DEFLATED) as archive:
        parts = {name: source.read(name).decode() for name in source.namelist()}
        sheet = f"<worksheet {SPACE}><sheetData>{rows}</sheetData>{after}</worksheet>"
        parts["xl/worksheets/sheet1.xml"] = sheet
        parts["xl/sharedStrings.xml"] = f"<sst {SPACE}>{texts}</sst>"
        declared = (
            f'<Override PartName="/xl/sharedStrings.xml" ContentType="{TEXTS_TYPE}"/></Types>'
        )
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", declared)
        for name, text in parts.items():
            archive.writestr(name, text)
    return content.getvalue()


FILES: dict[str, Callable[[], bytes]] = {
    "Baseline: a workbook with only a header": lambda: workbook(HEADER),
    "One row of 6,000,000 cells": lambda: workbook(f"<row>{'<c/>' * 6_000_000}</row>"),
    "6,000,000 empty cells in 600 rows": lambda: workbook(f"<row>{'<c/>' * 10_000}</row>" * 600),
    "4,000,000 empty cells in 400 rows": lambda: workbook(
        HEADER + f"<row>{'<c/>' * 10_000}</row>" * 400
    ),
    "10,000,000 empty rows": lambda: workbook(HEADER + "<row/>" * 10_000_000),
    "1,000,000 empty rows": lambda: workbook(HEADER + "<row/>" * 1_000_000),
    "A cell at XFD1048576": lambda: workbook(
        HEADER + '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    ),
    "A cell in row 2,000,000,000": lambda: workbook(HEADER + '<row r="2000000000"><c/></row>'),
    "3,000,000 shared texts": lambda: workbook(HEADER, "<si><t>a</t></si>" * 3_000_000),
    "1,000,000 shared texts": lambda: workbook(HEADER, "<si><t>a</t></si>" * 1_000_000),
    "A shared text of 60 MB": lambda: workbook(HEADER, f"<si><t>{'a' * 60_000_000}</t></si>"),
    "100,000 cells that share a text of 500 KB": lambda: workbook(
        '<row><c t="s"><v>0</v></c></row>' * 100_000, f"<si><t>{'a ' * 250_000}</t></si>"
    ),
    "CSV: one row of 100,000,000 commas": lambda: b"Name\n" + b"," * 10**8,
    "CSV: 2,000 rows of 50,000 commas": lambda: b"Name\n" + (b"," * 50_000 + b"\n") * 2000,
    "CSV: 100,000,000 empty lines": lambda: b"Name\n" + b"\n" * 10**8,
    "CSV: 60,000 headings over 800 rows": lambda: b"Name" + b",x" * 60_000 + b"\nBo" * 800,
}


def write(label: str, file: Path) -> None:
    file.write_bytes(FILES[label]())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="Words of the files to try.")
    only = parser.parse_args().only
    print("| File | Size | CPU time | Peak memory | Outcome |\n| --- | --- | --- | --- | --- |")
    # Another process makes the files, since a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as maker:
        file = Path(scratch, "roster")
        program = [sys.executable, "-c", "from hushgate.cli import main; main()"]
        program += ["--site", str(Path(scratch, "site"))]
        subprocess.run([*program, "init", "--modality", "finger"], check=True, capture_output=True)
        for label in (one for one in FILES if only in one):
            maker.submit(write, label, file).result()
            with tempfile.TemporaryFile("w+") as said:
                process = subprocess.Popen([*program, "roster", file, "--dry-run"], stderr=said)
                used = os.wait4(process.pid, 0)[2]
                said.seek(0)
                outcome = said.readline().strip()[:80]
            size, seconds = file.stat().st_size // 1000, used.ru_utime + used.ru_stime
            figures = f"{size:,} KB | {seconds:.1f} s | {used.ru_maxrss >> 10} MB"
            print(f"| {label} | {figures} | {outcome} |", flush=True)


if __name__ == "__main__":
    main()

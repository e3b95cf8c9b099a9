"""CSV files, as spreadsheets save and open them."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from edgegait.errors import InputError
from edgegait.storage.files import read_bounded

LARGEST_BYTES = 16 << 20


def read_table(path: Path) -> tuple[list[str], list[list[str]]]:
    """The headings in lower case, and rows as long as those. Blank rows and columns are dropped."""
    content = read_bounded(path, LARGEST_BYTES)
    try:
        text = content.decode("utf-8-sig").lstrip("\r\n ")
        if text.startswith("sep="):  # a hint for Excel
            text = text[5:].lstrip("\r\n")
        heading = next((line for line in text.splitlines() if line.strip(",;\t ")), "")
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=max(",;\t", key=heading.count),
            skipinitialspace=True,
            strict=True,
        )
        rows = [cells for row in reader if any(cells := [" ".join(cell.split()) for cell in row])]
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV file: {error}") from error
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8")
    if len(rows) < 2:
        raise InputError(f"{path}: it needs a row of headings, and rows below it")
    headings = [cell.casefold() for cell in rows[0]]
    if stray := next(
        (r for r in rows if any(c and not any(headings[i : i + 1]) for i, c in enumerate(r))), None
    ):
        raise InputError(
            f"{path}: the row that begins {stray[0]!r} has a cell under no heading; the first row"
            " must hold them all"
        )
    if len(set(named := list(filter(None, headings)))) < len(named):
        raise InputError(f"{path}: two columns have the same heading")
    kept = [i for i, heading in enumerate(headings) if heading]
    return named, [[row[i] if i < len(row) else "" for i in kept] for row in rows[1:]]


def table_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    def inert(cell: object) -> object:
        """A spreadsheet would take such text for a formula."""
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    csv.writer(text := io.StringIO(newline="")).writerows(map(inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    path.write_bytes(table_bytes(rows))

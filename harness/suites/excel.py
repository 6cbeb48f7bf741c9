"""Rows from an Excel workbook, with each cell as the text that Excel shows."""

import io
import zipfile
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from harness.config.files import read_bytes, require_size, suggest
from harness.errors import UserError
from harness.suites.excel_parts import Digits, column_number, digit_formats, extent
from harness.suites.row import Row
from harness.suites.tables import HEADER_SEARCH_ROWS, Line, find_header, table_rows

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

# calamine holds the whole rectangle in memory, at 32 bytes a cell, however empty it is.
MOST_CELLS = 20_000_000


def excel_rows(path: Path, name: str, columns: Collection[str], sheet: str | None) -> Iterator[Row]:
    from python_calamine import load_workbook

    data = read_bytes(path, name)
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        require_size(sum(part.file_size for part in archive.infolist()), name)
        chosen = _choose(load_workbook(io.BytesIO(data)), archive, name, columns, sheet)
        lines = list(_lines(chosen, digit_formats(archive, chosen.name)))
    except UserError:
        raise
    except Exception as error:  # a damaged workbook raises whatever its zip or XML reader does
        raise UserError(
            f"{name}: not an Excel workbook that can be read ({error}). "
            "Save it again as .xlsx, with no password."
        ) from None
    return table_rows(lines, f"{name}, sheet {chosen.name}, row", columns)


def _choose(
    book: CalamineWorkbook,
    archive: zipfile.ZipFile,
    name: str,
    columns: Collection[str],
    title: str | None,
) -> CalamineSheet:
    from python_calamine import SheetVisibleEnum

    def loaded(title: str) -> CalamineSheet:
        row, column = extent(archive, title)
        if row * column_number(column) > MOST_CELLS:
            raise UserError(
                f"{name}: the sheet {title} reaches row {row} and column {column}, which is more "
                f"than the limit of {MOST_CELLS:,} cells. Delete what lies far from the table, "
                "or name another `sheet`."
            )
        return book.get_sheet_by_name(title, load_merged_cells=False)

    if title:
        if title not in book.sheet_names:
            raise UserError(f"{name}: has no sheet `{title}`. {suggest(title, book.sheet_names)}")
        return loaded(title)
    sheets = {
        sheet.name: loaded(sheet.name)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    }
    found = {
        title: find_header(list(islice(_lines(sheet, {}), HEADER_SEARCH_ROWS)), columns)[0][0]
        for title, sheet in sheets.items()
    }
    best = [title for title in found if found[title] == max(found.values())]
    if len(best) > 1 and found[best[0]]:
        raise UserError(
            f"{name}: the sheets {', '.join(best)} all hold rows. In a suite file, write "
            f"`tasks: {{file: {Path(name).name}, sheet: {best[0]}}}`."
        )
    return sheets[best[0]]


def _lines(sheet: CalamineSheet, formats: dict[tuple[int, int], Digits]) -> Iterator[Line]:
    # The rows start at the sheet's first, but the cells at the first column that is in use.
    _, margin = sheet.start or (0, 0)
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows, 1):
        cells = [
            value.replace("\r\n", "\n")
            if isinstance(value, str)
            else _shown(value, formats.get((number, column)))
            for column, value in enumerate(row, margin + 1)
        ]
        if "".join(cells).strip():
            yield number, cells


def _shown(value: object, digits: Digits | None) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return str(getattr(value, "value", value))  # an error such as #N/A, a date or a time
    if digits:
        return digits.show(value)
    return str(int(value)) if abs(value) <= 2**53 and value % 1 == 0 else f"{value:.15g}"

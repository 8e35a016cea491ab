"""A CSV or XLSX file as rows under a header, wherever in the file that header stands."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Any

import openpyxl
from django.utils.translation import gettext as _

MAX_FILE_BYTES = 2 * 1024**3
# openpyxl keeps a workbook's distinct texts in memory, and nothing else of it.
MAX_WORKBOOK_TEXT_BYTES = 256 * 1024**2
MAX_LINE = 100_000
MAX_TITLE_ROWS = 50

Cells = Sequence[Any]
Rows = Iterator[tuple[int, Cells]]  # With their numbers, as the user's program shows them.
Table = tuple[list[str], Rows]
IsHeader = Callable[[list[str]], bool]


class BadReport(Exception):
    """The file cannot be read with certainty. The message names the cause, for a person."""


def column_name(cell: Any) -> str:
    """Whatever its case and spacing. Turkish Excel changes the case of i into İ and ı."""
    return re.sub(r"[^a-z0-9]", "", str(cell or "").replace("ı", "i").lower())


def is_blank(cell: Any) -> bool:
    return cell is None or not str(cell).strip()


def tables(file: IO[bytes], is_header: IsHeader) -> Iterator[Table]:
    """The table of a CSV file, or of each sheet that has one."""
    if file.seek(0, io.SEEK_END) > MAX_FILE_BYTES:
        raise BadReport(_("The file is larger than 2 GB. Export it in shorter periods."))
    file.seek(0)
    signature = file.read(4)
    if signature == b"\xd0\xcf\x11\xe0":
        raise BadReport(_("This is an old or password-protected workbook. Save it as plain XLSX."))
    yield from (_of_workbook if signature == b"PK\x03\x04" else _of_text)(file, is_header)


def _table(rows: Rows, is_header: IsHeader) -> Table | None:
    for _number, cells in islice(rows, MAX_TITLE_ROWS):
        if is_header(header := [column_name(cell) for cell in cells]):
            return header, rows
    return None


def _of_text(file: IO[bytes], is_header: IsHeader) -> Iterator[Table]:
    # A stray byte in a title or a description does no harm. In a cell that we use, it is refused.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace", newline="")
    try:
        for delimiter in ",;\t|":
            text.seek(0)
            if _table(_split(_lines(text), delimiter, strict=False), is_header):
                text.seek(0)
                if table := _table(_split(_lines(text), delimiter, strict=True), is_header):
                    yield table
                return
    finally:
        if not file.closed:
            text.detach()


def _lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise BadReport(_("A line is over 100,000 characters long. Is this a CSV file?"))
        yield line


def _split(lines: Iterable[str], delimiter: str, strict: bool) -> Rows:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        if strict:
            message = _("Row %(row)s: a quotation mark is not closed, or is out of place.")
            raise BadReport(message % {"row": number}) from None


def _of_workbook(file: IO[bytes], is_header: IsHeader) -> Iterator[Table]:
    for sheet in _guarded(_sheets(file)):
        # The size that a sheet states is wrong in some programs' files, and would cut it short.
        sheet.reset_dimensions()
        if table := _table(enumerate(_guarded(sheet.iter_rows(values_only=True)), 1), is_header):
            yield table


def _sheets(file: IO[bytes]) -> Iterator[Any]:
    parts = zipfile.ZipFile(file).infolist()
    in_memory = sum(part.file_size for part in parts if "worksheets/" not in part.filename)
    if in_memory > MAX_WORKBOOK_TEXT_BYTES or sum(p.file_size for p in parts) > MAX_FILE_BYTES:
        raise BadReport(_("The workbook is too large when unpacked. Save it as CSV."))
    yield from openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets


def _guarded(items: Iterable[Any]) -> Iterator[Any]:
    try:
        yield from items
    except BadReport:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file.
        raise BadReport(_("This is not an XLSX workbook, or it is damaged.")) from error

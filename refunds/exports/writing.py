"""Tables as downloads. Text stays text: no cell becomes a formula, and no id a number."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, islice
from typing import IO, NamedTuple

import xlsxwriter
from django.http import FileResponse, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from refunds.compensation.policy import DAWN

Cell = str | int | Decimal | date | datetime | None

ROWS_PER_SHEET = 1_048_575  # Excel's limit, less the header.
FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n']")
# What Excel would take for a number or a date, and what of that it would leave as it is.
NUMBER_LIKE = re.compile(r"\s*[0-9][0-9\s.,:/-]*([eE][+-]?[0-9]+)?\s*")
SHORT_INTEGER = re.compile(r"0|[1-9][0-9]{0,10}")


class Table(NamedTuple):
    name: str
    header: Sequence[str]
    rows: Iterable[Sequence[Cell]]


def download(table: Table, extension: str) -> StreamingHttpResponse:
    filename = f"{table.name}.{extension}"
    if extension == "xlsx":
        return FileResponse(_workbook(table), as_attachment=True, filename=filename)
    return StreamingHttpResponse(
        _csv(table),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )


def _csv(table: Table) -> Iterator[str]:
    """As Turkish Excel expects it: a byte order mark, semicolons and decimal commas."""
    yield "\ufeff"
    rows = chain([table.header], table.rows)
    while chunk := list(islice(rows, 1000)):
        buffer = io.StringIO()
        writer = csv.writer(buffer, delimiter=";")
        writer.writerows(map(_as_text, row) for row in chunk)
        yield buffer.getvalue()


def _as_text(cell: Cell) -> str:
    match cell:
        case None:
            return ""
        case str():
            is_number = NUMBER_LIKE.fullmatch(cell) and not SHORT_INTEGER.fullmatch(cell)
            # An Excel in another language splits at commas, so a formula could start after one.
            text = re.sub(r'(?<=[,\t\r\n])(?=[\s"]*[=+\-@])', "'", cell)
            return f"'{text}" if is_number or FORMULA.match(cell) else text
        case Decimal():
            return f"{cell:f}".replace(".", ",")
        case datetime():
            return f"{_local(cell):%Y-%m-%d %H:%M:%S}"
    return str(cell)


def _workbook(table: Table) -> IO[bytes]:
    """Built on disk a row at a time, because a zip file cannot be sent before it is whole."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 - The response closes it.
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        book.set_properties({"created": DAWN})  # So that the same table gives the same bytes.
        bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        decimals = [
            book.add_format({"num_format": f"#,##0.{'0' * n}".rstrip(".")}) for n in range(4)
        ]

        def add_sheet() -> xlsxwriter.worksheet.Worksheet:
            sheet = book.add_worksheet()
            sheet.set_column(0, len(table.header) - 1, 20)
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, table.header, bold)
            return sheet

        sheet, row = add_sheet(), 0
        for cells in table.rows:
            if row == ROWS_PER_SHEET:
                sheet, row = add_sheet(), 0
            row += 1
            for column, cell in enumerate(cells):
                match cell:
                    case str() if cell.startswith("<r>") and cell.endswith("</r>"):
                        # XlsxWriter would take this for its own markup, and write it unescaped.
                        sheet.write_rich_string(row, column, cell[:1], cell[1:2], cell[2:], text)
                    case str() if cell:
                        sheet.write_string(row, column, cell, text)
                    case Decimal():
                        places = -int(cell.as_tuple().exponent)
                        sheet.write_number(row, column, cell, decimals[places])
                    case int():
                        sheet.write_number(row, column, cell)
                    case datetime():
                        sheet.write_datetime(row, column, _local(cell), moment)
                    case date():
                        sheet.write_datetime(row, column, cell, day)
    file.seek(0)
    return file


def _local(moment: datetime) -> datetime:
    return timezone.make_naive(moment, timezone.get_default_timezone()).replace(microsecond=0)

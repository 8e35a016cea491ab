import csv
import io
from decimal import Decimal

import openpyxl
import pytest

from refunds.exports import writing
from refunds.exports.writing import Table, download

FORMULAS = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "a,=1+1", "{=1}", "<r>&</r>"]
NUMBER_LIKE = ["8835511210681320", "007", "12e45", "1-2", "1.5"]


def content(rows, extension):
    return download(Table("t", ["a"], rows), extension).getvalue()


def test_csv_is_written_for_turkish_excel(world):
    row = ["Şükrü; İzmir", Decimal("-1234.50"), 17, "17", None, world.now]
    expected = '\ufeffa\r\n"Şükrü; İzmir";-1234,50;17;17;;2027-02-06 12:40:00\r\n'
    assert content([row], "csv").decode() == expected


@pytest.mark.parametrize("delimiter", ";,")
def test_no_csv_cell_can_become_a_formula(delimiter):
    text = content([[each] for each in FORMULAS], "csv").decode()
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
    assert len(cells) > len(FORMULAS)
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == []


def test_csv_keeps_ids_from_becoming_numbers():
    lines = content([[each] for each in NUMBER_LIKE], "csv").decode().split()
    assert lines[1:] == [f"'{each}" for each in NUMBER_LIKE]


def test_xlsx_keeps_text_as_text_and_amounts_as_numbers():
    texts = [*FORMULAS, *NUMBER_LIKE]
    file = content([[*texts, Decimal("1.234")]], "xlsx")
    *cells, amount = openpyxl.load_workbook(io.BytesIO(file)).active[2]

    assert [(cell.value, cell.data_type) for cell in cells] == [(each, "s") for each in texts]
    assert (amount.value, amount.number_format) == (1.234, "#,##0.000")


def test_rows_past_a_sheets_limit_go_on_in_the_next(monkeypatch):
    monkeypatch.setattr(writing, "ROWS_PER_SHEET", 2)
    book = openpyxl.load_workbook(io.BytesIO(content([[1], [2], [3]], "xlsx")))
    assert [list(sheet.values) for sheet in book] == [[("a",), (1,), (2,)], [("a",), (3,)]]

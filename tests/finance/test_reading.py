"""Files as people save them give the same rows as a clean one, or a message naming the cause."""

import io
from contextlib import closing
from datetime import date, datetime

import openpyxl
import pytest

from refunds.reconciliation import sheets
from refunds.reconciliation.models import Finding, Report
from refunds.reconciliation.reading import Contents
from refunds.reconciliation.sheets import BadReport

HEADER = "refund_id,amount,currency\n"
DATED = "refund_id,amount,currency,date\n"


def read(content):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    with closing(Contents(file, tell=print)) as contents:
        return [line for line, *_ in contents.lines()]


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


SAVED = {
    "clean": HEADER + "re_1,1234.50,TRY\nre_2,19.99,TRY\n",
    "turkish": "\ufeffREFUND_İD;Amount;Currency\r\nre_1;1.234,50;TL\r\nre_2;19,99;try\r\n",
    "titled": "Currency,TRY\n\n" + HEADER + "re_1,1234.5,TRY\n,,\nre_2,19.99,TRY\nTotal,1254.49,\n",
    "reordered": "Currency\tNote\tAmount\tRefund ID\nTRY\t\t1234.50\tre_1\nTRY\tx\t19.99\t re_2 ",
    "quoted": HEADER + '"=""re_1""","1,234.50",TRY\r\'re_2,₺19.99,TRY\r',
    "noted": "note," + HEADER + "total,re_1,1234.50,TRY\npartial,re_2,19.99,TRY",
    "negative": HEADER + "re_1,-1 234.50,TRY\n" + HEADER + "re_2,(19.99),TRY\n",
    "windows": f"Şubat\n{HEADER}re_1,1234.50,TRY\nre_2,19.99,TRY".encode("cp1254"),
    "xlsx": workbook(
        [["Notes"]],
        [
            ["February"],
            [None, "refund_id", "amount", "currency"],
            [None, "re_1", "1.234,50", "TRY"],
            [],
            [None, "re_2", 19.990000000000002, "TRY"],
        ],
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_however_it_was_saved_the_rows_are_the_same(name):
    lines = [(line.refund_id, line.amount, line.currency) for line in read(SAVED[name])]
    assert lines == [("re_1", 123450, "TRY"), ("re_2", 1999, "TRY")]


@pytest.mark.parametrize(
    ("cells", "amounts"),
    [
        (["5800;JPY", "19.99;TRY", "1.234;KWD"], [5800, 1999, 1234]),
        (["1.234;KWD"], [1234]),
        (["1.234;KWD", "0,5;KWD"], [1234000, 500]),
        (["1.234;TRY", "19,99;TRY"], [123400, 1999]),
        (["5,800;JPY", "19.99;TRY"], [5800, 1999]),
        (["0.500;TRY", "12.500;TRY"], [50, 1250]),
    ],
)
def test_an_unclear_amount_is_read_as_the_rest_of_the_file_is_written(cells, amounts):
    content = "refund_id;amount;currency\n" + "\n".join(f"re;{each}" for each in cells)
    assert [line.amount for line in read(content)] == amounts


@pytest.mark.parametrize(
    "content",
    [
        DATED + "re,1,TRY,2027-02-05T22:30:00Z",
        DATED + "re,1,TRY,6 Feb 2027 01:30:00",
        DATED + "re,1,TRY,06.02.2027 01:30",
        DATED + "re,1,TRY,06/02/2027\nre,1,TRY,13/02/2027",
        DATED + "re,1,TRY,2/6/2027 1:30 AM\nre,1,TRY,2/13/2027",
        workbook([DATED.strip().split(","), ["re", 1, "TRY", datetime(2027, 2, 6, 1)]]),  # noqa: DTZ001
    ],
    ids=range(6),
)
def test_days(content):
    assert read(content)[0].day == date(2027, 2, 6)


REFUSED = {
    "Row 2, amount “1.234”: The sign could mark": HEADER + "re_1,1.234,TRY",
    "Row 4, amount “1.234”": HEADER + 'a,1.50,TRY\nb,"1,50",TRY\nc,1.234,TRY',
    "more decimals than JPY": HEADER + "re_1,58.50,JPY",
    "Write an amount such as": HEADER + "re_1,€5.00,TRY",
    "Row 2, amount “”": HEADER + "re_1,,TRY",
    "No refund can have this amount": HEADER + "re_1,0.00,TRY",
    "Row 2, currency “lira”": HEADER + "re_1,5,lira",
    "more cells than the header": HEADER + "re_1,455,00,TRY",
    "Row 3 is negative and row 2 is positive": HEADER + "a,1,TRY\nb,-1,TRY",
    "Row 2 has no refund id": HEADER + ",1,TRY",
    "spreadsheet has changed this id": HEADER + "8.83551E+15,1,TRY",
    "Keep the column as text": workbook([HEADER.split(","), [8835511210681320, 1, "TRY"]]),
    "quotation mark is not closed": HEADER + 'a,1,"TRY\nb,1,TRY',
    "either way round": DATED + "re,1,TRY,06/02/2027",
    "Write the date as": DATED + "re,1,TRY,46424",
    "column currency is missing": "refund_id,amount\nre_1,1",
    "column amount is there twice": "refund_id,amount,Amount,currency\n",
    "with the column source_id": "balance_transaction_id,currency,gross,reporting_category\n",
    "Modification Reference is missing": "Psp Reference,Type,Gross Currency,Gross Debit (GC)\n",
    "No header was found": "re_1,455.00,TRY",
    "saved as CSV UTF-8": b"",
    "This is not an id": f"{HEADER}ş,1,TRY".encode("cp1254"),
    "damaged": SAVED["xlsx"][:-100],
    "old or password-protected": b"\xd0\xcf\x11\xe0",
    "over 100,000 characters": "x" * 200_000,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_for_sure_is_refused_by_name(cause):
    with pytest.raises(BadReport) as refusal:
        read(REFUSED[cause])
    assert cause in str(refusal.value)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("w+b") as file:
        file.truncate(sheets.MAX_FILE_BYTES + 1)
        with pytest.raises(BadReport, match="larger than 2 GB"):
            Contents(file, tell=print)


def test_a_bad_last_row_stores_nothing(desk):
    with pytest.raises(BadReport, match="Row 1002"):
        desk.reconcile(HEADER + "re_1,1,TRY\n" * 1000 + "re_2,x,TRY")
    assert (Report.objects.count(), Finding.objects.count()) == (0, 0)

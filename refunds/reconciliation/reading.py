"""Reading a whole report before any of it is believed.

Its refunds go to a scratch database on disk. So memory stays flat, a bad last row stores nothing,
and rows that repeat can be numbered.
"""

import pickle
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, tzinfo
from typing import IO, Any, NamedTuple, TypeVar

from django.utils import timezone
from django.utils.translation import gettext as _

from refunds.reconciliation import cells, sheets
from refunds.reconciliation.cells import BadCell, Unclear
from refunds.reconciliation.layouts import PLAIN, Layout, layout_of
from refunds.reconciliation.sheets import BadReport, Cells, column_name, is_blank
from sagas.keys import derive_key

Value = TypeVar("Value")

IDS = ("refund_id", "reference", "payment_id")
TOTALS = {"total", "totals", "subtotal", "grandtotal", "sum", "toplam", "aratoplam", "geneltoplam"}


class Line(NamedTuple):
    """A refund, or its reversal, as the provider tells it."""

    row: int
    refund_id: str
    reference: str
    payment_id: str
    amount: int
    currency: str
    day: date | None
    reversal: bool

    @property
    def identity(self) -> str:
        """Leaves out whatever one layout has and another lacks."""
        names = (
            [self.refund_id] if self.refund_id else [self.reference, self.payment_id, str(self.day)]
        )
        return derive_key(*names, self.amount, self.currency, self.reversal)


class Contents:
    def __init__(self, file: IO[bytes], tell: Callable[[str], None]) -> None:
        # One thread reads the file, and another may then match it.
        self.scratch = sqlite3.connect("", check_same_thread=False)
        self.reader = cells.Reader()
        self.zone: tzinfo = timezone.get_default_timezone()
        self.days: set[date | None] = set()
        self.rows = self.other_rows = 0
        # In a plain file: a row with a positive amount, and one with a negative.
        self.row_by_sign: dict[bool, int] = {}
        try:
            self._read(file, tell)
        except BaseException:
            self.close()
            raise

    def _read(self, file: IO[bytes], tell: Callable[[str], None]) -> None:
        self.scratch.execute("CREATE TABLE lines (identity, reversal, has_id, row, line)")
        self.scratch.execute("CREATE TABLE unclear (entry)")
        layout = None
        for header, rows in sheets.tables(file, lambda header: bool(layout_of(header))):
            layout = layout_of(header)
            assert layout
            self.zone = layout.zone or self.zone
            for row, values in _records(layout, header, rows):
                if row % 1000 == 0:
                    tell(f"Reading: row {row:,}")
                try:
                    self._add(layout, row, values)
                except Unclear:
                    entry = pickle.dumps((layout, row, values))
                    self.scratch.execute("INSERT INTO unclear VALUES (?)", [entry])
        if layout is None:
            raise BadReport(
                _(
                    "No header was found. Give a Stripe or Adyen report, or a file with the "
                    "columns refund_id, amount and currency, saved as CSV UTF-8 or XLSX."
                )
            )
        self.reader.has_seen_all = True
        for [entry] in self.scratch.execute("SELECT entry FROM unclear"):
            self._add(*pickle.loads(entry))
        if len(self.row_by_sign) == 2:
            raise BadReport(
                _(
                    "Row %(negative)s is negative and row %(positive)s is positive. List refunds "
                    "only, all with one sign, and mark a reversal in a column named status."
                )
                % {"negative": self.row_by_sign[False], "positive": self.row_by_sign[True]}
            )

    def lines(self) -> Iterator[tuple[Line, str, int]]:
        """Each with its identity and its number among identical ones, the surest to match first."""
        query = """
            SELECT line, identity, row_number() OVER (PARTITION BY identity ORDER BY row) FROM lines
            ORDER BY reversal, has_id DESC, row
        """
        for line, identity, occurrence in self.scratch.execute(query):
            yield pickle.loads(line), identity, occurrence

    def close(self) -> None:
        self.scratch.close()

    def _add(self, layout: Layout, row: int, values: dict[str, Any]) -> None:
        def read(name: str, parse: Callable[..., Value], *args: Any) -> Value:
            try:
                return parse(values[name], *args)
            except BadCell as problem:
                shown = "".join(filter(str.isprintable, cells.text_of(values[name])[:60]))
                where = {"row": row, "column": name, "value": shown}
                message = _("Row %(row)s, %(column)s “%(value)s”:") % where + f" {problem}"
                is_early = isinstance(problem, Unclear) and not self.reader.has_seen_all
                raise (problem if is_early else BadReport(message)) from None

        kind = column_name(values["type"])
        if not kind.startswith(layout.refund_prefix):
            self.other_rows += 1
            # A day with sales and no refunds is still a day that the report covers.
            with suppress(BadCell):
                self.days.add(self.reader.day(values["day"], self.zone))
            return
        currency, reversal = read("currency", cells.currency_of), kind in layout.reversals
        try:
            amount = read("amount", self.reader.amount, currency)
        finally:
            # Even beside an unclear amount, a date may show the file's habit.
            day = read("day", self.reader.day, self.zone)
        ids = [read(name, cells.identifier) for name in IDS]
        line = Line(row, ids[0], ids[1], ids[2], abs(amount), currency, day, reversal)
        if not (line.refund_id or line.reference or (line.payment_id and day)):
            message = _("Row %(row)s has no refund id, no reference, and no payment with a date.")
            raise BadReport(message % {"row": row})
        if layout is PLAIN and not reversal:
            self.row_by_sign.setdefault(amount > 0, row)
        self.days.add(day)
        self.rows += 1
        self.scratch.execute(
            "INSERT INTO lines VALUES (?, ?, ?, ?, ?)",
            [line.identity, reversal, bool(line.refund_id), row, pickle.dumps(line)],
        )


def _records(
    layout: Layout, header: list[str], rows: sheets.Rows
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's cells by our field names. Blank rows, totals and repeated headers are left out."""
    places = layout.locate(header)
    width = max(index for index, name in enumerate(header) if name) + 1
    first_name = next(name for name in header if name)
    for row, raw in rows:
        first = next((column_name(cell) for cell in raw if not is_blank(cell)), None)
        if first is None:
            continue
        if first == first_name and list(map(column_name, raw[:width])) == header[:width]:
            continue
        if not all(map(is_blank, raw[len(header) :])):
            message = _("Row %(row)s has more cells than the header. Does an amount lack quotes?")
            raise BadReport(message % {"row": row})
        values = {name: _first_filled(raw, indexes) for name, indexes in places.items()}
        if first in TOTALS and {column_name(values[name]) for name in IDS} <= {"", first}:
            continue
        if layout.refund_prefix and is_blank(values["type"]):
            message = _("Row %(row)s does not say what it is. Is the file cut short?")
            raise BadReport(message % {"row": row})
        yield row, values


def _first_filled(raw: Cells, indexes: list[int]) -> Any:
    """Some exports write a zero, and not a blank, on the side that does not apply."""
    filled = [raw[i] for i in indexes if i < len(raw) and not is_blank(raw[i])]
    if len(filled) < 2:
        return filled[0] if filled else None
    return next((cell for cell in filled if str(cell).strip("0., ")), filled[0])

"""Ids, amounts and days, as spreadsheets in any country write them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, tzinfo
from decimal import Decimal
from typing import Any, TypeVar

from django.utils.translation import gettext as _

from refunds.compensation.days import day_of
from refunds.money import EXPONENTS, MAX_AMOUNT
from refunds.reconciliation.sheets import is_blank

Value = TypeVar("Value")

SYMBOLS = {"TL": "TRY", "₺": "TRY", "€": "EUR"}
DOLLARS_AND_OTHERS = {"USD": "$", "GBP": "£", "JPY": "¥"}
NUMBERS = {
    point: re.compile(
        rf"([0-9]{{1,15}}|[1-9][0-9]{{0,2}}(?P<group>[{group} '’])[0-9]{{3}}"
        rf"(?:(?P=group)[0-9]{{3}}){{0,4}}|(?=[{point}][0-9]))(?:[{point}](?P<fraction>[0-9]{{1,9}}))?"
    )
    for point, group in [(".", ","), (",", ".")]
}
DATE_FORMATS = {
    "any": ["%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y"],
    "day first": ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"],
    "month first": ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"],
}
TIME_OF_DAY = re.compile(r",? [0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?( ?[AP]M)?$", re.I)
ROUNDED_BY_EXCEL = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]+", re.I)


class BadCell(Exception):
    """The message is for a person."""


class Unclear(BadCell):
    """It can be read in two ways, and no other cell has shown which is meant."""


def text_of(cell: Any) -> str:
    return "" if cell is None else " ".join(str(cell).split())


def identifier(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = text_of(cell)
    # Two ways in which people keep a spreadsheet from turning an id into a number.
    text = text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")
    is_rounded = not isinstance(cell, str) and not (type(cell) is int and cell < 10**15)
    if is_rounded or ROUNDED_BY_EXCEL.fullmatch(text):
        raise BadCell(_("A spreadsheet has changed this id. Keep the column as text."))
    if "\ufffd" in text or not text.isprintable() or len(text) > 200:
        raise BadCell(_("This is not an id. Save the file as CSV UTF-8 or XLSX."))
    return text


def currency_of(cell: Any) -> str:
    code = text_of(cell).upper().replace("İ", "I")
    if (code := SYMBOLS.get(code, code)) not in EXPONENTS:
        raise BadCell(_("Give an ISO 4217 currency code, such as TRY."))
    return code


class Reader:
    """Learns a file's habits from its clear cells, and reads the unclear ones by them."""

    def __init__(self) -> None:
        self.points: set[str] = set()
        self.date_orders: set[str] = set()
        self.has_seen_all = False

    def amount(self, cell: Any, currency: str) -> int:
        """In minor units, with its sign."""
        if type(cell) in (int, float):
            major = Decimal(f"{cell:.15g}")  # All the digits that a spreadsheet has.
        else:
            major = self._number(text_of(cell), currency)
        minor = major.scaleb(EXPONENTS[currency])
        if not minor.is_finite() or not 0 < abs(minor) <= MAX_AMOUNT:
            raise BadCell(_("No refund can have this amount."))
        if minor != int(minor):
            raise BadCell(_("This has more decimals than %(currency)s.") % {"currency": currency})
        return int(minor)

    def _number(self, text: str, currency: str) -> Decimal:
        own = [symbol for symbol, code in SYMBOLS.items() if code == currency]
        for mark in (currency, *own, DOLLARS_AND_OTHERS.get(currency, "")):
            text = text.replace(mark, "", 1).strip()
        signed = re.fullmatch(r"[-−] ?(.*)|(.*)-|\((.*)\)", text)
        digits = signed[signed.lastindex or 0].strip() if signed else text.removeprefix("+")
        readings = {
            point: Decimal(re.sub(r"\D", "", match[1]) + "." + (match["fraction"] or "0"))
            for point, pattern in NUMBERS.items()
            if (match := pattern.fullmatch(digits))
        }
        if not readings:
            raise BadCell(_("Write an amount such as 12.50 or 12,50."))
        number = self._choose(readings, self.points)
        if number is None and self.has_seen_all and not self.points and EXPONENTS[currency] == 3:
            number = min(readings.values())  # Three decimals are how this currency is written.
        if number is None:
            raise Unclear(_("The sign could mark thousands or decimals. Write it as 1234.00."))
        return -number if signed else number

    def day(self, cell: Any, zone: tzinfo) -> date | None:
        """A time with no offset is taken to be in `zone`."""
        if is_blank(cell):
            return None
        text = text_of(cell)
        readings = {}
        try:
            moment = datetime.fromisoformat(text.removesuffix(" UTC"))
            readings["any"] = day_of(moment, zone) if moment.tzinfo else moment.date()
        except (ValueError, OverflowError):
            for order, patterns in DATE_FORMATS.items():
                for pattern in patterns:
                    with suppress(ValueError):
                        parsed = datetime.strptime(TIME_OF_DAY.sub("", text), pattern)  # noqa: DTZ007
                        readings[order] = parsed.date()
        if not readings or not all(2000 <= day.year < 3000 for day in readings.values()):
            raise BadCell(_("Write the date as 2027-02-28."))
        if day := readings.get("any") or self._choose(readings, self.date_orders):
            return day
        raise Unclear(_("The day and the month could be either way round. Write it as 2027-02-28."))

    def _choose(self, readings: Mapping[str, Value], habits: set[str]) -> Value | None:
        """The value, if it can be read in only one way or the whole file has only one habit."""
        if len(readings) == 1:
            habits.update(readings)
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        return readings[next(iter(habits))] if self.has_seen_all and len(habits) == 1 else None

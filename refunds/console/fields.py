"""Amounts as people type them."""

import re
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from refunds.money import EXPONENTS, MAX_AMOUNT, format_money, to_major

# Thousands, if they are marked at all, are marked throughout with one sign.
WHOLE = r"[0-9]{1,15}|[1-9][0-9]{0,2}(?P<group>[., ])[0-9]{3}(?:(?P=group)[0-9]{3}){0,4}"
AMOUNT = re.compile(rf"(?P<whole>{WHOLE})(?:(?P<point>[.,])(?P<fraction>[0-9]{{1,6}}))?")
AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")


def parse_amount(text: str, currency: str) -> int:
    """Minor units. `12,50` and `12.50` are the same in every language; `1.250` is refused."""
    text, digits = " ".join(text.split()), EXPONENTS[currency]
    if AMBIGUOUS.fullmatch(text):
        whole = re.sub("[.,]", "", text)
        # Where three decimals are the rule, a fourth is the only way to say that they are meant.
        decimal = f"{text}0" if digits == 3 else text[:-1]
        raise forms.ValidationError(
            _(
                "“%(text)s” is ambiguous: the sign could mark thousands or decimals. "
                "Write it like %(whole)s or %(decimal)s."
            ),
            code="ambiguous",
            params={"text": text, "whole": whole, "decimal": decimal},
        )
    match = AMOUNT.fullmatch(text)
    if not match or (match["point"] and match["point"] == match["group"]):
        raise forms.ValidationError(_("Write an amount such as 12.50 or 12,50."), code="invalid")
    fraction = (match["fraction"] or "").rstrip("0")
    if len(fraction) > digits:
        raise forms.ValidationError(
            _("%(currency)s has %(digits)s decimal places."),
            code="too_precise",
            params={"currency": currency, "digits": digits},
        )
    return int(re.sub("[., ]", "", match["whole"]) + fraction.ljust(digits, "0"))


class MoneyField(forms.Field):
    """Cleans to minor units, by default above zero. Its initial value is in minor units too."""

    def __init__(
        self,
        currency: str,
        *,
        signed: bool = False,
        allow_zero: bool = False,
        limit: int = MAX_AMOUNT,
        **kwargs: Any,
    ) -> None:
        self.currency, self.signed, self.allow_zero, self.limit = (
            currency,
            signed,
            allow_zero,
            limit,
        )
        kwargs.setdefault("label", _("Amount (%(currency)s)") % {"currency": currency})
        attrs = {"inputmode": "text" if signed else "decimal", "autocomplete": "off"}
        super().__init__(widget=forms.TextInput(attrs), **kwargs)

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, int):
            return value
        text = str(to_major(value, self.currency))
        return f"{text}0" if AMBIGUOUS.fullmatch(text.lstrip("-")) else text

    def to_python(self, value: Any) -> int | None:
        text = (value or "").strip()
        if not text:
            return None
        amount = parse_amount(text.removeprefix("-"), self.currency)
        negative = text.startswith("-")
        if negative and not self.signed:
            raise forms.ValidationError(_("The amount cannot be negative."), code="too_small")
        if amount == 0 and not self.allow_zero:
            raise forms.ValidationError(_("The amount cannot be zero."), code="too_small")
        if amount > self.limit:
            raise forms.ValidationError(
                _("The most that is possible here is %(limit)s."),
                code="too_large",
                params={"limit": format_money(self.limit, self.currency)},
            )
        return -amount if negative else amount

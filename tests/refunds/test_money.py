from decimal import Decimal

import pytest
from django.utils import translation

from refunds.money import format_money, percent_of


@pytest.mark.parametrize(
    ("language", "amount", "currency", "text"),
    [
        ("en", 5800, "JPY", "¥5,800"),
        ("en", 1234, "KWD", "KWD\xa01.234"),
        ("en", 1234, "HUF", "HUF\xa012.34"),
        ("tr", 123456, "TRY", "₺1.234,56"),
        ("tr", -1999, "TRY", "-₺19,99"),
    ],
)
def test_money_is_shown_with_its_iso_digits(language, amount, currency, text):
    with translation.override(language):
        assert format_money(amount, currency) == text


def test_a_half_rounds_away_from_zero():
    assert [percent_of(5, Decimal(percent)) for percent in (50, 30, -50, 49)] == [3, 2, -3, 2]

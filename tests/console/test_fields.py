import pytest
from django.core.exceptions import ValidationError
from django.utils import translation

from refunds.console.fields import MoneyField


@pytest.mark.parametrize("language", ["en", "tr"])
@pytest.mark.parametrize(
    ("text", "currency", "amount"),
    [
        ("12,50", "TRY", 1250),
        ("12.50", "TRY", 1250),
        (" 12,5 ", "TRY", 1250),
        ("19.99", "TRY", 1999),
        ("1250", "TRY", 125000),
        ("1.250,75", "TRY", 125075),
        ("1,250.75", "TRY", 125075),
        ("1\u00a0250,75", "TRY", 125075),
        ("1.250.000", "TRY", 125000000),
        ("5800", "JPY", 5800),
        ("0.125", "KWD", 125),
        ("1.2340", "KWD", 1234),
    ],
)
def test_an_amount_means_the_same_in_every_language(language, text, currency, amount):
    with translation.override(language):
        assert MoneyField(currency).clean(text) == amount


@pytest.mark.parametrize(
    ("text", "currency", "code"),
    [
        ("1.250", "TRY", "ambiguous"),
        ("1,250", "TRY", "ambiguous"),
        ("1,234", "KWD", "ambiguous"),
        ("5.800", "JPY", "ambiguous"),
        ("1.250.75", "TRY", "invalid"),
        ("12,50,00", "TRY", "invalid"),
        ("1e3", "TRY", "invalid"),
        ("١٢", "TRY", "invalid"),
        ("9" * 5000, "TRY", "invalid"),
        ("0.125", "TRY", "too_precise"),
        ("12.5", "JPY", "too_precise"),
        ("0,00", "TRY", "too_small"),
        ("-5", "TRY", "too_small"),
        ("9" * 14, "TRY", "too_large"),
    ],
)
def test_a_doubtful_amount_is_refused_with_its_cause(text, currency, code):
    with pytest.raises(ValidationError) as refusal:
        MoneyField(currency).clean(text)
    assert refusal.value.error_list[0].code == code


@pytest.mark.parametrize("currency", ["JPY", "TRY", "KWD"])
@pytest.mark.parametrize("amount", [1, 1234, -1234, 100000, 123456789])
def test_an_initial_amount_comes_back_unchanged(currency, amount):
    field = MoneyField(currency, signed=True)
    assert field.clean(field.prepare_value(amount)) == amount

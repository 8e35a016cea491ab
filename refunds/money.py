"""Amounts are integers in a currency's ISO 4217 minor unit."""

import re
from decimal import ROUND_HALF_UP, Decimal

from babel.numbers import format_currency
from django.utils.translation import get_language, to_locale

# Far above any order, and far enough below 2**63 that a million of them can be summed.
MAX_AMOUNT = 10**12

# ISO 4217's exponents. Babel's are CLDR's, which differ for HUF, IDR, IQD and others.
_CODES_BY_EXPONENT = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF",
    2: """AED AFN ALL AMD AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BRL BSD BTN BWP BYN BZD
        CAD CDF CHF CNY COP CRC CUP CVE CZK DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD
        GTQ GYD HKD HNL HTG HUF IDR ILS INR IRR JMD KES KGS KHR KPW KYD KZT LAK LBP LKR LRD LSL MAD
        MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP
        PKR PLN QAR RON RSD RUB SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SVC SYP SZL THB TJS
        TMT TOP TRY TTD TWD TZS UAH USD UYU UZS VED VES WST XCD XCG YER ZAR ZMW ZWG""",
    3: "BHD IQD JOD KWD LYD OMR TND",
}
EXPONENTS = {
    code: exponent for exponent, codes in _CODES_BY_EXPONENT.items() for code in codes.split()
}


def to_major(amount: int, currency: str) -> Decimal:
    return Decimal(amount).scaleb(-EXPONENTS[currency])


def percent_of(amount: int, percent: Decimal) -> int:
    return int((amount * percent / 100).to_integral_value(ROUND_HALF_UP))


def format_money(amount: int, currency: str) -> str:
    """For people, in the active language, with every minor digit."""
    pattern = "¤#,##0." + "0" * EXPONENTS[currency]
    text = format_currency(
        to_major(amount, currency),
        currency,
        format=pattern.rstrip("."),
        locale=to_locale(get_language() or "en"),
        currency_digits=False,
    )
    # CLDR spaces a symbol that ends in a letter, and Babel leaves that rule out.
    return re.sub(r"(?<=[A-Za-z])(?=[0-9])", "\N{NO-BREAK SPACE}", text)

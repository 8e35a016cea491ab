"""Between our ISO 4217 minor units and a provider's. Nothing here rounds."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from refunds.money import EXPONENTS, MAX_AMOUNT, to_major
from refunds.providers.base import RefundRequest, refusal


def to_minor(major: Decimal, currency: str) -> int:
    if currency not in EXPONENTS:
        raise ValueError(f"{currency} is not an ISO 4217 currency")
    minor = major.scaleb(EXPONENTS[currency])
    if not 0 <= minor <= MAX_AMOUNT or minor % 1:
        raise ValueError(f"{major} is not an amount of {currency}")
    return int(minor)


def decimal_text(request: RefundRequest) -> str:
    """In major units, such as "10.50"."""
    return f"{to_major(request.amount, request.currency):f}"


@dataclass(frozen=True)
class MinorUnits:
    """A provider's integer amounts."""

    # Where its exponent is not ISO's. None where it is in doubt.
    exceptions: Mapping[str, int | None]

    def theirs(self, request: RefundRequest) -> int:
        major, exponent = to_major(request.amount, request.currency), self._of(request.currency)
        if exponent is None or major.scaleb(exponent) % 1:
            problem = f"{major} {request.currency} cannot be stated in the provider's units."
            raise refusal("amount_not_supported", problem)
        return int(major.scaleb(exponent))

    def ours(self, value: int, currency: str) -> int:
        if (exponent := self._of(currency)) is None:
            raise ValueError(f"the provider's unit for {currency} is not known")
        return to_minor(Decimal(value).scaleb(-exponent), currency)

    def _of(self, currency: str) -> int | None:
        return self.exceptions.get(currency, EXPONENTS.get(currency))

"""What callers ask for, once it has been validated."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any


@dataclass(frozen=True)
class PaymentDetails:
    provider: str
    payment_id: str
    amount: int
    refund_amount: int | None = None
    already_refunded: int = 0
    captured: bool = True
    label: str = ""

    @property
    def identity(self) -> tuple[str, str]:
        return self.provider, self.payment_id


@dataclass(frozen=True)
class Benefit:
    kind: str
    amount: int
    code: str = ""


@dataclass(frozen=True, kw_only=True)
class Request:
    order_id: str
    currency: str
    payments: tuple[PaymentDetails, ...]
    customer_id: str = ""
    customer_phone: str = ""
    reason: str = ""
    metadata: dict[str, Any] | None = None

    def to_record(self) -> dict[str, Any]:
        """A JSON form in which equal requests are equal, also after a trip through the database."""
        # As text, because PostgreSQL rewrites the numbers in JSON.
        return vars(self) | {"metadata": json.dumps(self.metadata or {}, sort_keys=True)}

    def differences(self, record: dict[str, Any]) -> list[str]:
        """The fields that differ from a stored request. One that was pruned from it never does."""
        return [
            name for name, value in self.to_record().items() if record.get(name, value) != value
        ]

    def body(self, **fields: Any) -> dict[str, Any]:
        """The body of a call that we make for this request."""
        echo = {"metadata": self.metadata} if self.metadata else {}
        return {"order_id": self.order_id, **fields, **echo}


@dataclass(frozen=True, kw_only=True)
class CancellationRequest(Request):
    restaurant_id: str
    cause: str
    food_total: int
    courier_id: str = ""
    courier_fee: int = 0
    benefits: tuple[Benefit, ...] = ()
    wallet_consent: bool = False
    stage: str = ""
    cancelled_at: datetime | None = None
    restaurant_name: str = ""
    restaurant_phone: str = ""
    restaurant_service: str = "restaurant"

    def to_record(self) -> dict[str, Any]:
        return super().to_record() | {
            "payments": [vars(each) for each in sorted(self.payments, key=lambda p: p.identity)],
            "benefits": [vars(each) for each in sorted(self.benefits, key=repr)],
            "cancelled_at": self.cancelled_at and self.cancelled_at.astimezone(UTC).isoformat(),
        }


@dataclass(frozen=True, kw_only=True)
class PartialRefundRequest(Request):
    request_id: str
    amount: int

    @property
    def payment(self) -> PaymentDetails:
        [payment] = self.payments
        return payment

    def to_record(self) -> dict[str, Any]:
        record = super().to_record() | {"payment": vars(self.payment)}
        del record["payments"]
        return record


class Conflict(Exception):
    """A request that contradicts what is stored. Sending it again cannot help."""

    def __init__(self, code: str, problems: dict[str, str]) -> None:
        super().__init__("; ".join(f"{field}: {problem}" for field, problem in problems.items()))
        self.code, self.problems = code, problems

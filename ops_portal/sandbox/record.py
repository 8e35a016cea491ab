"""What really happened. Tests judge the portal by this, and not by the portal's own tables."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Refund:
    id: str
    provider: str
    payment_id: str
    amount: int  # ISO 4217 minor units.
    currency: str
    reference: str | None
    status: str  # succeeded, pending or failed.
    created_at: float
    void: bool = False


@dataclass
class Deed:
    """Something that one of the company's services did."""

    service: str
    call: str
    subject: str
    key: str
    body: dict[str, Any]


@dataclass
class Record:
    refunds: dict[str, list[Refund]] = field(
        default_factory=lambda: defaultdict(list)
    )  # By payment.
    deeds: dict[str, list[Deed]] = field(default_factory=lambda: defaultdict(list))  # By subject.
    calls: Counter[tuple[str, str]] = field(default_factory=Counter)  # By service and call.
    _serial: int = 0

    def add_refund(self, **fields: Any) -> Refund:
        self._serial += 1
        refund = Refund(**{"id": f"re_{self._serial:06}", **fields})
        self.refunds[refund.payment_id].append(refund)
        return refund

    def paid(self, payment_id: str) -> list[int]:
        """The amounts that reached the customer for one payment, through any provider."""
        return [each.amount for each in self.refunds[payment_id] if each.status == "succeeded"]

    def done(self, subject: str) -> list[str]:
        """The calls that took effect for one order, such as "restaurant/stop"."""
        return [f"{deed.service}/{deed.call}" for deed in self.deeds[subject]]

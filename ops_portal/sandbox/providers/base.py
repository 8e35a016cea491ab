from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from ops_portal.sandbox.faults import Effect
from ops_portal.sandbox.record import Record, Refund
from ops_portal.sandbox.wire import Request, Response


class Charge(NamedTuple):
    amount: int  # ISO 4217 minor units.
    currency: str = "TRY"


class Delivery(NamedTuple):
    """A webhook, signed and ready to be posted."""

    headers: dict[str, str]
    body: str


@dataclass
class Fake:
    # A payment that is not here is in lira and has no cap, so that no double payment can hide.
    charges: dict[str, Charge] = field(default_factory=dict)

    def currency(self, payment_id: str) -> str:
        return self.charges.get(payment_id, Charge(0)).currency

    def listed(self, service: str, payment_id: str, record: Record) -> list[Refund]:
        return [each for each in record.refunds[payment_id] if each.provider == service]

    def remaining(self, service: str, payment_id: str, record: Record) -> int:
        listed = self.listed(service, payment_id, record)
        taken = sum(each.amount for each in listed if each.status != "failed")
        return self.charges.get(payment_id, Charge(10**12)).amount - taken

    def pay(
        self, request: Request, effect: Effect, record: Record, now: float, **fields: Any
    ) -> Refund:
        status = "succeeded" if effect == "done" else effect
        fields.setdefault("currency", self.currency(fields["payment_id"]))
        return record.add_refund(provider=request.service, status=status, created_at=now, **fields)


@dataclass
class FakeWithWebhooks(Fake):
    """It posts nothing itself. Whoever collects its webhooks decides when they arrive."""

    told: dict[str, str] = field(default_factory=dict)  # The last status announced, by refund.

    def webhook(self, refund: Refund, now: float) -> Delivery:
        raise NotImplementedError

    def collect_webhooks(self, service: str, record: Record, now: float) -> list[Delivery]:
        """One for each refund whose status has changed since the last collection."""
        deliveries = []
        for refund in (each for listed in record.refunds.values() for each in listed):
            if refund.provider == service and self.told.get(refund.id) != refund.status:
                deliveries.append(self.webhook(refund, now))
                self.told[refund.id] = refund.status
        return deliveries

    def serve_webhooks(self, request: Request, record: Record, now: float) -> Response:
        deliveries = self.collect_webhooks(request.service, record, now)
        return Response(body=[each._asdict() for each in deliveries])


def form_of(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.body.decode()))

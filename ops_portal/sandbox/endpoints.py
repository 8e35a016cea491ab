"""The company's services, and a provider of kind `http`."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol

from ops_portal.sandbox.faults import Effect
from ops_portal.sandbox.record import Deed, Record, Refund
from ops_portal.sandbox.wire import Request, Response, error


class Endpoint(Protocol):
    def describe(self, request: Request) -> tuple[str, str]:
        """The call and the subject, as faults name them."""

    def handle(self, request: Request, effect: Effect, record: Record, now: float) -> Response: ...

    def settings(self, url: str) -> dict[str, Any]:
        """The portal's configuration table for it. A provider's has a `kind`."""


@dataclass
class CompanyService:
    calls: tuple[str, ...]
    stages: dict[str, str] = field(default_factory=dict)  # By order id; else "cooking".
    replies: dict[str, tuple[bytes, Response]] = field(default_factory=dict)

    def describe(self, request: Request) -> tuple[str, str]:
        return request.path, str(request.json.get("order_id", request.json.get("statement_id")))

    def handle(self, request: Request, effect: Effect, record: Record, now: float) -> Response:
        call, subject = self.describe(request)
        if request.method != "POST" or call not in self.calls:
            return error(404, "not_found")
        if not (key := request.headers.get("Idempotency-Key")):
            return error(400, "key_missing")
        if key not in self.replies:
            record.deeds[subject].append(Deed(request.service, call, subject, key, request.json))
            body = {"stage": self.stages.get(subject, "cooking")} if call == "stop" else {"id": key}
            self.replies[key] = request.body, Response(body=body)
        first_body, reply = self.replies[key]
        return reply if first_body == request.body else error(400, "key_reused")

    def settings(self, url: str) -> dict[str, Any]:
        return {"url": url}


@dataclass
class PlainProvider:
    """It refunds whatever it is asked to, however often, so that no double payment can hide."""

    keys: bool
    key_lifetime: float = 86400
    lookup: str = "reference"
    list_lag: float = 0
    page_size: int = 2
    replies: dict[str, tuple[float, bytes, Response]] = field(default_factory=dict)

    def describe(self, request: Request) -> tuple[str, str]:
        if request.method == "GET":
            return "look", request.query["payment_id"]
        return "send", request.json["payment_id"]

    def handle(self, request: Request, effect: Effect, record: Record, now: float) -> Response:
        if (request.method, request.path) == ("GET", "refunds") and self.lookup != "none":
            return self.page(request, record, now)
        if request.method != "POST" or request.path not in ("refunds", "voids"):
            return error(404, "not_found")
        key = request.headers.get("Idempotency-Key", "") if self.keys else ""
        if key and (stored := self.replies.get(key)) and now - stored[0] < self.key_lifetime:
            return stored[2] if stored[1] == request.body else error(400, "key_reused")
        refund = record.add_refund(
            provider=request.service,
            status="succeeded" if effect == "done" else effect,
            created_at=now,
            void=request.path == "voids",
            **{
                name: request.json[name]
                for name in ("payment_id", "amount", "currency", "reference")
            },
        )
        reply = Response(body=self.show(refund))
        if key:
            self.replies[key] = now, request.body, reply
        return reply

    def page(self, request: Request, record: Record, now: float) -> Response:
        listed = [
            refund
            for refund in record.refunds[request.query["payment_id"]]
            if refund.provider == request.service and refund.created_at + self.list_lag <= now
        ]
        start = int(request.query.get("cursor", 0))
        end = start + self.page_size
        data = [self.show(refund) for refund in listed[start:end]]
        return Response(body={"data": data, "next_cursor": str(end) if listed[end:] else None})

    def show(self, refund: Refund) -> dict[str, Any]:
        return {
            "id": refund.id,
            "reference": None if self.lookup == "amount" else refund.reference,
            "payment_id": refund.payment_id,
            "amount": refund.amount,
            "currency": refund.currency,
            "created_at": datetime.fromtimestamp(refund.created_at, UTC).isoformat(),
            "status": refund.status,
        }

    def settings(self, url: str) -> dict[str, Any]:
        return {
            "kind": "http",
            "url": url,
            "idempotency_keys": self.keys,
            "key_lifetime": self.key_lifetime,
            "lookup": self.lookup,
            "settle_window": 300,
        }

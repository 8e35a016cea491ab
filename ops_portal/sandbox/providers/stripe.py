import hashlib
import hmac
import json
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any
from urllib.parse import unquote

from ops_portal.sandbox.faults import Effect
from ops_portal.sandbox.providers.base import Delivery, FakeWithWebhooks, form_of
from ops_portal.sandbox.record import Record, Refund
from ops_portal.sandbox.wire import Request, Response

SECRET_KEY, WEBHOOK_SECRET = "sk_test_sandbox", "whsec_sandbox"
REFERENCE = "ops_portal_reference"
KEY_LIFETIME = 86400
# Stripe's units in one ISO minor unit.
SCALE = {"ISK": Fraction(100), "MGA": Fraction(1, 100)}


def problem(status: int, kind: str = "invalid_request_error", **details: str) -> Response:
    return Response(status, {"error": {"type": kind, **details}})


@dataclass
class FakeStripe(FakeWithWebhooks):
    page_size: int = 2
    failure_reason: str = "declined"
    # Each makes one send end in a 500 that is stored under its key: true if it pays all the same.
    crashes: list[bool] = field(default_factory=list)
    replies: dict[str, tuple[float, bytes, Response]] = field(default_factory=dict)

    def describe(self, request: Request) -> tuple[str, str]:
        fields = request.query if request.method == "GET" else form_of(request)
        payment_id = fields.get("payment_intent") or fields.get("charge") or ""
        if request.path.startswith("v1/payment_intents/"):
            payment_id = unquote(request.path.split("/", 2)[2].removesuffix("/cancel"))
        return "look" if request.method == "GET" else "send", payment_id

    def handle(self, request: Request, effect: Effect, record: Record, now: float) -> Response:
        if request.path == "_webhooks":
            return self.serve_webhooks(request, record, now)
        if request.headers.get("Authorization") != f"Bearer {SECRET_KEY}":
            return problem(401, message="Invalid API Key provided")
        if not request.path.startswith(("v1/refunds", "v1/payment_intents/")):
            return problem(404, message="Unrecognized request URL")
        if request.method == "GET":
            return self.read(request, record)

        key = request.headers.get("Idempotency-Key", "")
        if key and (stored := self.replies.get(key)) and now - stored[0] < KEY_LIFETIME:
            if stored[1] != request.body:
                return problem(400, "idempotency_error")
            return replace(stored[2], headers={"Idempotent-Replayed": "true"})
        if self.crashes:
            if self.crashes.pop(0):
                self.write(request, effect, record, now)
            reply = problem(500, "api_error")
        else:
            reply = self.write(request, effect, record, now)
        self.replies[key] = now, request.body, reply
        return reply

    def write(self, request: Request, effect: Effect, record: Record, now: float) -> Response:
        (_, payment_id), form = self.describe(request), form_of(request)
        remaining = self.remaining(request.service, payment_id, record)
        void = request.path.endswith("/cancel")
        if not remaining:
            code = "payment_intent_unexpected_state" if void else "charge_already_refunded"
            return problem(400, code=code)
        if void and payment_id not in self.charges:
            return problem(404, code="resource_missing")
        scale = SCALE.get(self.currency(payment_id), 1)
        amount = int(int(form["amount"]) / Fraction(scale)) if "amount" in form else remaining
        if amount > remaining:
            return problem(400, param="amount", message="Greater than the unrefunded amount")
        reference = form.get(f"metadata[{REFERENCE}]")
        fields = {"payment_id": payment_id, "amount": amount, "reference": reference, "void": void}
        refund = self.pay(request, effect, record, now, **fields)
        return Response(body=self.intent(payment_id, [refund]) if void else self.show(refund))

    def read(self, request: Request, record: Record) -> Response:
        _, payment_id = self.describe(request)
        listed = self.listed(request.service, payment_id, record)[::-1]
        if request.path != "v1/refunds":
            if payment_id not in self.charges:
                return problem(404, code="resource_missing")
            return Response(body=self.intent(payment_id, listed))
        if after := request.query.get("starting_after"):
            listed = listed[[each.id for each in listed].index(after) + 1 :]
        size = min(int(request.query.get("limit", 10)), self.page_size)
        data, more = [self.show(each) for each in listed[:size]], len(listed) > size
        return Response(
            body={"object": "list", "url": "/v1/refunds", "data": data, "has_more": more}
        )

    def intent(self, payment_id: str, refunds: list[Refund]) -> dict[str, Any]:
        amount, currency = self.charges[payment_id]
        return {
            "id": payment_id,
            "object": "payment_intent",
            "amount": int(amount * SCALE.get(currency, 1)),
            "currency": currency.lower(),
            "status": "canceled" if any(each.void for each in refunds) else "requires_capture",
        }

    def show(self, refund: Refund) -> dict[str, Any]:
        by_charge = refund.payment_id.startswith("ch_")
        return {
            "id": refund.id,
            "object": "refund",
            "amount": int(refund.amount * SCALE.get(refund.currency, 1)),
            "currency": refund.currency.lower(),
            "created": int(refund.created_at),
            "charge": refund.payment_id if by_charge else f"ch_{refund.payment_id}",
            "payment_intent": f"pi_{refund.payment_id}" if by_charge else refund.payment_id,
            "metadata": {REFERENCE: refund.reference} if refund.reference else {},
            "status": refund.status,
        } | ({"failure_reason": self.failure_reason} if refund.status == "failed" else {})

    def webhook(self, refund: Refund, now: float) -> Delivery:
        kind = "refund.failed" if refund.status == "failed" else "refund.updated"
        event = {"id": f"evt_{refund.id}_{refund.status}", "object": "event", "type": kind}
        return self.sign(json.dumps(event | {"data": {"object": self.show(refund)}}), now)

    def sign(self, body: str, now: float) -> Delivery:
        mac = hmac.new(WEBHOOK_SECRET.encode(), f"{int(now)}.{body}".encode(), hashlib.sha256)
        return Delivery({"Stripe-Signature": f"t={int(now)},v1={mac.hexdigest()}"}, body)

    def settings(self, url: str) -> dict[str, Any]:
        return {
            "kind": "stripe",
            "url": url,
            "secret_key": SECRET_KEY,
            "webhook_secret": WEBHOOK_SECRET,
        }

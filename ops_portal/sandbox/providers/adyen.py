import base64
import hashlib
import hmac
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fractions import Fraction
from typing import Any
from urllib.parse import unquote

from ops_portal.sandbox.faults import Effect
from ops_portal.sandbox.providers.base import Delivery, FakeWithWebhooks
from ops_portal.sandbox.record import Record, Refund
from ops_portal.sandbox.wire import Request, Response

API_KEY, MERCHANT, HMAC_KEY = "adyen-sandbox-key", "SandboxECOM", "5A" * 32
KEY_LIFETIME = 7 * 86400
# Adyen's units in one ISO minor unit.
SCALE = dict.fromkeys(["CLP", "ISK"], Fraction(100)) | dict.fromkeys(
    ["CVE", "IDR"], Fraction("0.01")
)


def problem(status: int, code: str, message: str) -> Response:
    return Response(status, {"status": status, "errorCode": code, "message": message})


@dataclass
class FakeAdyen(FakeWithWebhooks):
    # Adyen's docs leave open whether a webhook bears the refund's reference or the payment's.
    echoes_reference: bool = True
    replies: dict[str, tuple[float, Response]] = field(default_factory=dict)

    def describe(self, request: Request) -> tuple[str, str]:
        if not request.path.startswith("payments/"):
            return "look", ""
        return "send", unquote(request.path.removeprefix("payments/").rpartition("/")[0])

    def handle(self, request: Request, effect: Effect, record: Record, now: float) -> Response:
        if request.path == "_webhooks":
            return self.serve_webhooks(request, record, now)
        if request.headers.get("X-API-Key") != API_KEY:
            return problem(401, "000", "HTTP Status Response - Unauthorized")
        if request.json["merchantAccount"] != MERCHANT:
            return problem(403, "901", "Invalid Merchant Account")
        if request.path == "paymentMethods":
            return Response(body={"paymentMethods": []})
        if request.method != "POST" or not request.path.endswith(("/refunds", "/reversals")):
            return problem(404, "000", "Not found")
        key = request.headers.get("Idempotency-Key", "")
        if not (key and key in self.replies and now - self.replies[key][0] < KEY_LIFETIME):
            self.replies[key] = now, self.take(request, effect, record, now)
        return self.replies[key][1]

    def take(self, request: Request, effect: Effect, record: Record, now: float) -> Response:
        _, payment_id = self.describe(request)
        if void := request.path.endswith("/reversals"):
            if payment_id not in self.charges:
                return problem(422, "167", "Original pspReference required for this operation")
            amount, currency = self.charges[payment_id]
        else:
            currency = request.json["amount"]["currency"]
            amount = int(request.json["amount"]["value"] / Fraction(SCALE.get(currency, 1)))
        if amount > self.remaining(request.service, payment_id, record):
            effect = "failed"  # Only the webhook will say so.
        fields = {"amount": amount, "currency": currency, "reference": request.json["reference"]}
        refund = self.pay(request, effect, record, now, payment_id=payment_id, void=void, **fields)
        ids = {"pspReference": refund.id, "paymentPspReference": payment_id}
        return Response(201, request.json | ids | {"status": "received"})

    def webhook(self, refund: Refund, now: float) -> Delivery:
        code, success = "CANCEL_OR_REFUND" if refund.void else "REFUND", refund.status != "failed"
        if refund.status == "pending":
            code = "POSTPONED_REFUND"
        elif refund.status == "failed" and self.told.get(refund.id) == "succeeded":
            code, success = "REFUND_FAILED", True
        reference = refund.reference if self.echoes_reference else None
        value = int(refund.amount * SCALE.get(refund.currency, 1))
        return self.sign(
            {
                "pspReference": refund.id,
                "originalReference": refund.payment_id,
                "merchantAccountCode": MERCHANT,
                "merchantReference": reference or f"order-of-{refund.payment_id}",
                "amount": {"value": value, "currency": refund.currency},
                "eventCode": code,
                "success": str(success).lower(),
                "eventDate": datetime.fromtimestamp(now, UTC).isoformat(),
                "reason": "Refund failed" if refund.status == "failed" else "",
            }
        )

    def sign(self, *items: dict[str, Any]) -> Delivery:
        wrapped = []
        for item in items:
            text = (
                "{pspReference}:{originalReference}:{merchantAccountCode}:{merchantReference}:"
                "{amount[value]}:{amount[currency]}:{eventCode}:{success}"
            ).format(**item)
            mac = hmac.new(bytes.fromhex(HMAC_KEY), text.encode(), hashlib.sha256)
            extra = {"hmacSignature": base64.b64encode(mac.digest()).decode()}
            wrapped.append({"NotificationRequestItem": item | {"additionalData": extra}})
        return Delivery({}, json.dumps({"live": "false", "notificationItems": wrapped}))

    def settings(self, url: str) -> dict[str, Any]:
        return {
            "kind": "adyen",
            "url": url,
            "api_key": API_KEY,
            "merchant_account": MERCHANT,
            "webhook_secret": HMAC_KEY,
        }

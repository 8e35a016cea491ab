import base64
import hashlib
import hmac
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from ops_portal.sandbox.faults import Effect
from ops_portal.sandbox.providers.base import Fake
from ops_portal.sandbox.record import Record, Refund
from ops_portal.sandbox.wire import Request, Response

API_KEY, SECRET_KEY = "sandbox-api-key", "sandbox-secret-key"
# Every basket has two lines, and a refund is spread over both, to eight places.
SHARES = (Decimal("0.69400599"), Decimal("0.30599401"))
ISTANBUL = 3 * 3600


def problem(code: str, message: str) -> Response:
    return Response(200, {"status": "failure", "errorCode": code, "errorMessage": message})


@dataclass
class FakeIyzico(Fake):
    list_lag: float = 0

    def describe(self, request: Request) -> tuple[str, str]:
        if request.method == "GET":
            return "look", request.query.get("paymentId", "")
        return "send", request.json["paymentId"]

    def handle(self, request: Request, effect: Effect, record: Record, now: float) -> Response:
        nonce = request.headers.get("x-iyzi-rnd", "")
        signed = f"{nonce}/{request.path}".encode() + request.body
        signature = hmac.new(SECRET_KEY.encode(), signed, hashlib.sha256).hexdigest()
        claim = base64.b64encode(
            f"apiKey:{API_KEY}&randomKey:{nonce}&signature:{signature}".encode()
        )
        if request.headers.get("Authorization") != f"IYZWSv2 {claim.decode()}":
            return problem("1000", "Invalid signature")
        _, payment_id = self.describe(request)
        if (request.method, request.path) == ("GET", "v2/reporting/payment/details"):
            listed = self.listed(request.service, payment_id, record)
            shown = [each for each in listed if each.created_at + self.list_lag <= now]
            payments = [self.report(payment_id, shown)] if payment_id else []
            return Response(body={"status": "success", "payments": payments})
        if request.path not in ("v2/payment/refund", "payment/cancel"):
            return Response(404)

        if (void := request.path == "payment/cancel") and payment_id not in self.charges:
            return problem("5087", "No payment was found for this merchant")
        amount = (
            self.charges[payment_id].amount if void else int(Decimal(request.json["price"]) * 100)
        )
        if amount > self.remaining(request.service, payment_id, record):
            return problem("5093", "The price is more than what remains")
        fields = {"amount": amount, "reference": request.json["conversationId"], "void": void}
        refund = self.pay(request, effect, record, now, payment_id=payment_id, **fields)
        if refund.status != "succeeded":
            return problem("8514" if effect == "pending" else "10005", "Not completed")
        return Response(
            body={
                "status": "success",
                "conversationId": refund.reference,
                "paymentId": payment_id,
                "price": amount / 100,
                "currency": refund.currency,
                "refundHostReference": "mock00003iyzihostrfn-02",  # The same for every refund.
            }
        )

    def report(self, payment_id: str, listed: list[Refund]) -> dict[str, Any]:
        paid = any(each.status == "succeeded" for each in listed)
        return {
            "paymentId": int(payment_id) if payment_id.isdecimal() else payment_id,
            "paymentRefundStatus": "PARTIALLY_REFUNDED" if paid else "NOT_REFUNDED",
            "currency": self.currency(payment_id),
            "cancels": [
                self.row(each, Decimal(1)) | {"refundId": n, "cancelConversationId": each.reference}
                for n, each in enumerate(listed)
                if each.void
            ],
            "itemTransactions": [
                {
                    "refunds": [
                        self.row(each, share)
                        | {
                            "refundTxId": _serial(each) - line,
                            "refundConversationId": each.reference,
                        }
                        for each in listed
                        if not each.void
                    ]
                }
                for line, share in enumerate(SHARES)
            ],
        }

    def row(self, refund: Refund, share: Decimal) -> dict[str, Any]:
        local_time = datetime.fromtimestamp(refund.created_at + ISTANBUL, UTC)
        return {
            "refundPrice": float(round(refund.amount * share / 100, 8)),
            "refundStatus": int(refund.status == "succeeded"),
            "currencyCode": refund.currency,
            "createdDate": f"{local_time:%Y-%m-%dT%H:%M:%SZ}",
        } | ({"errorCode": "10005"} if refund.status == "failed" else {})

    def settings(self, url: str) -> dict[str, Any]:
        return {"kind": "iyzico", "url": url, "api_key": API_KEY, "secret_key": SECRET_KEY}


def _serial(refund: Refund) -> int:
    return 10 * int(refund.id.removeprefix("re_"))

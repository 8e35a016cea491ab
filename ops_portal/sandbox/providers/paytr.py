import base64
import hashlib
import hmac
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from ops_portal.sandbox.faults import Effect
from ops_portal.sandbox.providers.base import Fake, form_of
from ops_portal.sandbox.record import Record, Refund
from ops_portal.sandbox.wire import Request, Response

MERCHANT_ID, KEY, SALT = "100001", "sandbox-merchant-key", "sandbox-merchant-salt"


def problem(number: str, message: str) -> Response:
    return Response(200, {"status": "error", "err_no": number, "err_msg": message})


@dataclass
class FakePayTR(Fake):
    list_lag: float = 0

    def describe(self, request: Request) -> tuple[str, str]:
        return "send" if request.path == "odeme/iade" else "look", form_of(request)["merchant_oid"]

    def handle(self, request: Request, effect: Effect, record: Record, now: float) -> Response:
        if request.method != "POST" or request.path not in ("odeme/iade", "odeme/durum-sorgu"):
            return Response(404)
        (call, order), form = self.describe(request), form_of(request)
        signed = MERCHANT_ID + order + form.get("return_amount", "") + SALT
        token = base64.b64encode(hmac.new(KEY.encode(), signed.encode(), hashlib.sha256).digest())
        if (form["merchant_id"], form["paytr_token"]) != (MERCHANT_ID, token.decode()):
            return problem("004" if call == "send" else "003", "paytr_token gecersiz")
        if call == "look":
            returns = [
                self.show(each)
                for each in reversed(self.listed(request.service, order, record))
                if each.status != "failed" and each.created_at + self.list_lag <= now
            ]
            currency = self.currency(order).replace("TRY", "TL")
            return Response(body={"status": "success", "currency": currency, "returns": returns})

        amount, reference = int(Decimal(form["return_amount"]) * 100), form.get("reference_no", "")
        if len(reference) > 64 or (reference and not reference.isalnum()):
            return problem("001", "reference_no gecersiz")
        if amount > self.remaining(request.service, order, record):
            return problem("009", "Iade tutari kalan tutardan fazla olamaz")
        if effect == "failed":
            return problem("011", "Bir yildan eski islemler iade edilemez")
        self.pay(request, effect, record, now, payment_id=order, amount=amount, reference=reference)
        echoed = {
            name: form.get(name) for name in ("merchant_oid", "return_amount", "reference_no")
        }
        return Response(body={"status": "success", "is_test": "1", **echoed})

    def show(self, refund: Refund) -> dict[str, Any]:
        date = f"{datetime.fromtimestamp(refund.created_at, UTC):%Y-%m-%d %H:%M:%S}"
        return {
            "return_amount": f"{Decimal(refund.amount) / 100:f}".replace(".", ","),
            "return_date": date,
            "date_completed": date if refund.status == "succeeded" else "",
            "return_ref_num": "",
            "reference_no": refund.reference or "",
        }

    def settings(self, url: str) -> dict[str, Any]:
        return {
            "kind": "paytr",
            "url": url,
            "merchant_id": MERCHANT_ID,
            "merchant_key": KEY,
            "merchant_salt": SALT,
        }

"""PayTR: signed forms, no keys and no refund ids. A payment's id is its `merchant_oid`."""

import base64
import hmac
import re
from collections import Counter
from decimal import Decimal
from typing import Annotated, Any
from urllib.parse import urlencode

from pydantic import BaseModel, BeforeValidator

from refunds.providers.amounts import decimal_text, to_minor
from refunds.providers.base import (
    CANNOT_RECEIVE,
    NO_SUCH_PAYMENT,
    Capabilities,
    Credential,
    Provider,
    RefundRequest,
    RemoteRefund,
    RemoteStatus,
    Url,
    refusal,
)
from refunds.providers.replies import LOW_BALANCE, NOT_YET, Id, Text, failure, parse, reading
from sagas.config import Seconds
from sagas.http import Http
from sagas.states import CallFailed, Outcome, Reason, Verdict

# The same number means different things in the two calls. Any other is an unknown outcome.
REFUND_ERRORS = {
    "000": Outcome(Verdict.NOT_DONE),  # Locked during a payout.
    "001": Outcome(Verdict.BROKEN),  # Inactive shop, or a bad request.
    "002": Outcome(Verdict.REFUSED),  # Bad order number.
    "003": Outcome(Verdict.REFUSED),  # Bad amount.
    "004": Outcome(Verdict.BROKEN),  # Bad token.
    "005": Outcome(Verdict.REFUSED),  # No such payment.
    "006": Outcome(Verdict.REFUSED),  # More than remains, as in the docs' example.
    "007": NOT_YET,  # The shop has not yet acknowledged the payment.
    "008": Outcome(Verdict.REFUSED, code=CANNOT_RECEIVE),  # This type of payment takes no refund.
    "009": Outcome(Verdict.REFUSED),  # More than remains.
    "010": LOW_BALANCE,
    "011": Outcome(Verdict.REFUSED),  # Older than a year.
}
NOT_FOUND = "004"
QUERY_ERRORS = dict.fromkeys(("001", "002", "003"), Outcome(Verdict.BROKEN)) | {
    NOT_FOUND: Outcome(Verdict.NOT_DONE, "payment not found")
}


def _decimal(value: object) -> Decimal:
    """With a dot or a comma. Three digits after either could be thousands, and are refused."""
    if not re.fullmatch(r"[0-9]{1,10}([.,][0-9]{1,2})?", str(value)):
        raise ValueError("not an amount")
    return Decimal(str(value).replace(",", "."))


Amount = Annotated[Decimal, BeforeValidator(_decimal)]


class Receipt(BaseModel):
    merchant_oid: Id
    return_amount: Amount


class Return(BaseModel):
    return_amount: Amount
    return_date: Id
    reference_no: Text | None
    date_completed: Text | None = None
    return_ref_num: Text | None = None


class Payment(BaseModel):
    currency: Text
    returns: list[dict[str, Any]]


class PayTR(Provider):
    url: Url = "https://www.paytr.com"
    merchant_id: Id
    merchant_key: Credential
    merchant_salt: Credential
    timeout: Seconds = 30  # The reply waits for the bank.

    def capabilities(self) -> Capabilities:
        return Capabilities(key_lifetime=None, lookup="reference", caps_refunds=True)

    async def refund(self, request: RefundRequest, http: Http) -> RemoteRefund:
        if not request.captured:
            raise refusal("void_not_supported", "PayTR has no call that voids a payment.")
        amount = decimal_text(request)
        form = self._form(request.payment_id, amount) | {
            "return_amount": amount,
            "reference_no": request.reference,
        }
        receipt = parse(Receipt, await self._post("iade", form, REFUND_ERRORS, http))
        with reading():
            if receipt.merchant_oid != request.payment_id:
                raise ValueError("the reply is about another payment")
            paid = to_minor(receipt.return_amount, request.currency)
        return RemoteRefund("", request.reference, paid, request.currency, RemoteStatus.SUCCEEDED)

    async def list_refunds(self, request: RefundRequest, http: Http) -> list[RemoteRefund]:
        if not request.captured:
            return []
        payment = await self._query(request.payment_id, http)
        refunds, alike = [], Counter[str]()
        with reading(Reason.SETUP):
            # A refund names no currency, so this is the only guard against the wrong one.
            if {"TL": "TRY"}.get(payment.currency, payment.currency) != request.currency:
                raise ValueError(f"the payment is in {payment.currency}")
            for entry in map(Return.model_validate, payment.returns):
                amount = to_minor(entry.return_amount, request.currency)
                # An id made of what never changes, whatever the order of the list.
                when = re.sub(r"\D", "", entry.return_date)
                name = f"{entry.reference_no or request.payment_id}-{when}-{amount}"[-190:]
                alike[name] += 1
                refunds.append(
                    RemoteRefund(
                        f"{name}-{alike[name]}",
                        entry.reference_no or None,
                        amount,
                        request.currency,
                        RemoteStatus.SUCCEEDED if entry.date_completed else RemoteStatus.PENDING,
                        bank_reference=entry.return_ref_num or "",
                    )
                )
        return refunds

    async def check(self, http: Http) -> list[str]:
        try:
            await self._query(NO_SUCH_PAYMENT, http)
        except CallFailed as failed:
            if failed.outcome.code != NOT_FOUND:  # A bad token has a number of its own.
                raise
        return []

    def _form(self, order: str, amount: str = "") -> dict[str, str]:
        signed = self.merchant_id + order + amount + self.merchant_salt.get_secret_value()
        token = hmac.digest(
            self.merchant_key.get_secret_value().encode(), signed.encode(), "sha256"
        )
        return {
            "merchant_id": self.merchant_id,
            "merchant_oid": order,
            "paytr_token": base64.b64encode(token).decode(),
        }

    async def _query(self, order: str, http: Http) -> Payment:
        return parse(
            Payment, await self._post("durum-sorgu", self._form(order), QUERY_ERRORS, http)
        )

    async def _post(
        self, path: str, form: dict[str, str], errors: dict[str, Outcome], http: Http
    ) -> object:
        reply = await http.request(
            "POST",
            f"{self.url}/odeme/{path}",
            headers={"Content-Type": "application/x-www-form-urlencoded"},
            body=urlencode(form).encode(),
            timeout=self.timeout,
        )
        answer = reply.json() or {}
        if reply.status == 200 and answer.get("status") == "success":
            return answer
        code, known = str(answer.get("err_no") or ""), None
        if code and reply.status < 500:
            known = errors.get(code, Outcome(Verdict.UNKNOWN))
        raise failure(reply, code, answer.get("err_msg"), known)

"""iyzico: signed requests, no keys, and a report that splits a refund over the basket's lines."""

import base64
import hmac
import json
import secrets
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any
from urllib.parse import urlencode

from pydantic import AliasChoices, Field

from refunds.money import EXPONENTS, MAX_AMOUNT
from refunds.providers.amounts import decimal_text, to_minor
from refunds.providers.base import (
    NO_SUCH_PAYMENT,
    Capabilities,
    Credential,
    Provider,
    RefundRequest,
    RemoteRefund,
    RemoteStatus,
    Url,
    require_whole_void,
)
from refunds.providers.replies import (
    LOW_BALANCE,
    NOT_YET,
    CamelCase,
    Id,
    Text,
    failure,
    parse,
    reading,
)
from sagas.config import Seconds
from sagas.http import Http, unreadable
from sagas.states import CallFailed, Outcome, Reason, Verdict

REPORT = "/v2/reporting/payment/details"
# The rows of one refund are written together. Those further apart are of different refunds.
ROWS_WITHIN = timedelta(seconds=10)

# Any other code is an unknown outcome, as 8514 (still running) and the banks' timeouts are.
ERRORS = {
    "1000": Outcome(Verdict.BROKEN),  # Bad signature.
    "1001": Outcome(Verdict.BROKEN),  # Unknown API key.
    "5087": Outcome(Verdict.REFUSED),  # No such payment.
    "5093": Outcome(Verdict.REFUSED),  # More than remains.
    "10246": NOT_YET,
    "50000": Outcome(Verdict.NOT_DONE, retry_after=60),  # Past the limit for this minute.
}

Price = Annotated[Decimal, Field(ge=0, le=MAX_AMOUNT)]


class Receipt(CamelCase):
    payment_id: Id
    price: Price
    currency: Text
    refund_host_reference: Text | None = None


class Row(CamelCase):
    """A cancel, or one line's share of a refund."""

    id: int = Field(validation_alias=AliasChoices("refundTxId", "refundId"))
    reference: Text | None = Field(
        None, validation_alias=AliasChoices("refundConversationId", "cancelConversationId")
    )
    refund_price: Price
    refund_status: int
    created_date: datetime
    error_code: Text | None = None

    @property
    def status(self) -> RemoteStatus:
        if (self.refund_status == 1) == bool(self.error_code):
            raise ValueError(f"refundStatus {self.refund_status} has no known meaning")
        return RemoteStatus.FAILED if self.error_code else RemoteStatus.SUCCEEDED


class Line(CamelCase):
    refunds: list[Row] = []


class Payment(CamelCase):
    payment_id: Id
    payment_refund_status: Text
    currency: Text
    cancels: list[Row] = []
    item_transactions: list[Line]

    def refunds(self) -> list[RemoteRefund]:
        rows = [(row, n) for n, line in enumerate(self.item_transactions) for row in line.refunds]
        refunds: list[dict[int, Row]] = []  # Each one's rows, by line.
        for row, line in sorted(rows, key=lambda pair: pair[0].id):
            fitting = (each for each in refunds if line not in each and _belongs(row, each))
            if (refund := next(fitting, None)) is None:
                refunds.append(refund := {})
            refund[line] = row
        return [self._add_up(list(each.values())) for each in refunds] + [
            self._add_up([cancel], prefix="cancel-") for cancel in self.cancels
        ]

    def _add_up(self, rows: list[Row], prefix: str = "") -> RemoteRefund:
        # Rows hold fractions of a minor unit, so only their sum can be rounded.
        total = round(sum((row.refund_price for row in rows), Decimal()), EXPONENTS[self.currency])
        first, amount = rows[0], to_minor(total, self.currency)
        if first.status == RemoteStatus.FAILED:
            # iyzico may retry it. Under the id of a known failure, that success would go unseen.
            prefix = f"failed-{prefix}"
        return RemoteRefund(
            f"{prefix}{first.id}",
            first.reference,
            amount,
            self.currency,
            first.status,
            first.error_code or "",
        )


def _belongs(row: Row, refund: dict[int, Row]) -> bool:
    first = next(iter(refund.values()))
    alike = (row.reference, row.status) == (first.reference, first.status)
    return alike and abs(row.created_date - first.created_date) <= ROWS_WITHIN


class Report(CamelCase):
    payments: list[dict[str, Any]]


class Iyzico(Provider):
    url: Url = "https://api.iyzipay.com"
    api_key: Credential
    secret_key: Credential
    # iyzico documents no code for this. The default is the banks' "insufficient funds".
    low_balance_codes: tuple[Id, ...] = ("10051",)
    timeout: Seconds = 30  # The reply waits for the bank.
    # Every refund follows a lookup, so this keeps under 50 refunds a minute.
    rate: float | None = Field(1.6, ge=0.1, le=1_000_000)

    def capabilities(self) -> Capabilities:
        return Capabilities(key_lifetime=None, lookup="reference", caps_refunds=True)

    async def refund(self, request: RefundRequest, http: Http) -> RemoteRefund:
        body = {
            "locale": "en",
            "conversationId": request.reference,
            "paymentId": request.payment_id,
        }
        if request.captured:
            body |= {"price": decimal_text(request), "currency": request.currency}
        else:
            require_whole_void(request)
        path = "/v2/payment/refund" if request.captured else "/payment/cancel"
        receipt = parse(Receipt, await self._call(path, http, body=json.dumps(body).encode()))
        with reading():
            if receipt.payment_id != request.payment_id:
                raise ValueError("the reply is about another payment")
            return RemoteRefund(
                "",
                request.reference,
                to_minor(receipt.price, receipt.currency),
                receipt.currency,
                RemoteStatus.SUCCEEDED,
                bank_reference=receipt.refund_host_reference or "",
            )

    async def list_refunds(self, request: RefundRequest, http: Http) -> list[RemoteRefund]:
        found = await self._report({"paymentId": request.payment_id}, http)
        if not found:  # Or not yet: how far the report can lag is not documented.
            raise CallFailed(Outcome(Verdict.NOT_DONE, "payment not found"))
        with reading(Reason.SETUP):
            [payment] = map(Payment.model_validate, found)
            if (payment.payment_id, payment.currency) != (request.payment_id, request.currency):
                raise ValueError(f"the report is of {payment.payment_id}, in {payment.currency}")
            refunds = payment.refunds()
        paid = any(each.status == RemoteStatus.SUCCEEDED for each in refunds)
        if not paid and payment.payment_refund_status != "NOT_REFUNDED":
            raise unreadable("the payment is marked as refunded, but no refund is listed")
        # An attempt that was only put off would otherwise be read as a refusal.
        later = {code for code, known in self._errors().items() if known.verdict != Verdict.REFUSED}
        return [each for each in refunds if each.code not in later]

    async def check(self, http: Http) -> list[str]:
        await self._report({"paymentConversationId": NO_SUCH_PAYMENT}, http)
        return []

    def authorization(self, nonce: str, path: str, body: bytes) -> str:
        key = self.secret_key.get_secret_value().encode()
        signature = hmac.digest(key, (nonce + path).encode() + body, "sha256").hex()
        claim = f"apiKey:{self.api_key.get_secret_value()}&randomKey:{nonce}&signature:{signature}"
        return f"IYZWSv2 {base64.b64encode(claim.encode()).decode()}"

    def _errors(self) -> dict[str, Outcome]:
        return ERRORS | dict.fromkeys(self.low_balance_codes, LOW_BALANCE)

    async def _report(self, query: dict[str, str], http: Http) -> list[dict[str, Any]]:
        return parse(Report, await self._call(REPORT, http, query=f"?{urlencode(query)}")).payments

    async def _call(self, path: str, http: Http, query: str = "", body: bytes = b"") -> object:
        nonce = secrets.token_hex(12)
        reply = await http.request(
            "POST" if body else "GET",
            self.url + path + query,
            headers={
                "Authorization": self.authorization(nonce, path, body),
                "x-iyzi-rnd": nonce,
                "Content-Type": "application/json",
            },
            body=body or None,
            timeout=self.timeout,
        )
        answer = reply.json() or {}
        if reply.status == 200 and answer.get("status") == "success":
            return answer
        code, known = str(answer.get("errorCode") or ""), None
        if code and reply.status < 500:  # Errors come under any status, 200 included.
            known = self._errors().get(code, Outcome(Verdict.UNKNOWN))
        raise failure(reply, code, answer.get("errorMessage"), known)

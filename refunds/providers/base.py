"""What an adapter is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field, HttpUrl, SecretStr, ValidationError

from sagas.config import Limits, Seconds
from sagas.http import Http
from sagas.states import CallFailed, Outcome, Verdict

DAY = 86400

# What a check asks about, so that it reads no customer's data.
NO_SUCH_PAYMENT = "opsportalcheck"

# The one refusal that sends a refund to the wallet by itself. Adapters translate theirs into it.
CANNOT_RECEIVE = "cannot_receive"


def _base_url(text: str) -> str:
    try:
        url = HttpUrl(text)
    except ValidationError:
        raise ValueError("not an http or https address") from None
    if url.username or url.query or url.fragment:
        raise ValueError("give the address without credentials, a query or a fragment")
    return text.rstrip("/")


def _one_line(secret: SecretStr) -> SecretStr:
    if not secret.get_secret_value().isprintable():
        raise ValueError("holds a line break or another control character")
    return secret


Url = Annotated[str, AfterValidator(_base_url)]
HeaderValue = Annotated[SecretStr, AfterValidator(_one_line)]
Credential = Annotated[HeaderValue, Field(min_length=1)]
Lookup = Literal["reference", "amount", "none"]


class Capabilities(NamedTuple):
    # How long the provider remembers an idempotency key. None if it takes none.
    key_lifetime: float | None
    # How a payment's list of refunds shows which one is ours.
    lookup: Lookup
    # It refuses to refund more than was paid.
    caps_refunds: bool


@dataclass(frozen=True, slots=True)
class RefundRequest:
    reference: str
    idempotency_key: str
    order_id: str
    payment_id: str
    amount: int
    currency: str
    charged: int
    # False for a payment that was only authorised, and is to be voided.
    captured: bool
    customer_id: str | None = None  # For a wallet.
    metadata: dict[str, Any] | None = None


class RemoteStatus(StrEnum):
    SUCCEEDED = "succeeded"
    PENDING = "pending"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class RemoteRefund:
    """A refund as the provider holds it, in ISO 4217 minor units."""

    # Never reused for another refund of the same payment. Empty only in a reply that carries none.
    id: str
    reference: str | None
    amount: int
    currency: str
    status: RemoteStatus
    code: str = ""  # Why it failed.
    bank_reference: str = ""


@dataclass(frozen=True, slots=True)
class Event:
    """What a webhook says of one refund."""

    # Each id under which a request may have named the payment, the usual one first.
    payment_ids: list[str]
    refund: RemoteRefund


class NotAuthentic(Exception):
    """Nothing proves that a webhook came from the provider."""


class Provider(Limits):
    """An adapter. Its fields are the keys of its `[providers.NAME]` table."""

    kind: str
    settle_window: Seconds | None = None
    poll_every: Seconds = 60
    # A bank can send a refund back for 30 days, so a paid one is looked up again at these ages.
    recheck_after: tuple[Seconds, ...] = tuple(days * DAY for days in (1, 3, 7, 14, 21, 32))

    def capabilities(self) -> Capabilities:
        """Raises `NeedsPerson` where no call can be made."""
        raise NotImplementedError

    async def refund(self, request: RefundRequest, http: Http) -> RemoteRefund:
        """Sends one refund or void, once. Raises `CallFailed` unless the provider now holds one."""
        raise NotImplementedError

    async def list_refunds(self, request: RefundRequest, http: Http) -> list[RemoteRefund]:
        """Every refund of the payment, by anyone. Raises `CallFailed` rather than miss one."""
        raise NotImplementedError

    def read_webhook(self, headers: Mapping[str, str], body: bytes, now: datetime) -> list[Event]:
        """Raises `NotAuthentic`, or `ValueError` if what is signed cannot be read."""
        raise NotAuthentic("this kind of provider sends no webhooks")

    async def check(self, http: Http) -> list[str]:
        """Tries the credentials and changes nothing. Gives advice, or raises `CallFailed`."""
        return []


def refusal(code: str, message: str) -> CallFailed:
    """For a request that the provider has no way to carry out, before any call."""
    return CallFailed(Outcome(Verdict.REFUSED, code.replace("_", " "), message, code))


def require_whole_void(request: RefundRequest) -> None:
    if request.amount != request.charged:
        raise refusal("partial_void", "A void would release the whole payment.")


def bearer(token: SecretStr) -> dict[str, str]:
    return {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}

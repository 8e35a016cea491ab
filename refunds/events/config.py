"""The `[events.NAME]` tables: who is told what."""

import base64
from enum import StrEnum
from typing import Annotated, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    HttpUrl,
    SecretStr,
    ValidationError,
    model_validator,
)

from sagas.config import Limits, engine

# To the engine each destination is a service, with its own limits and circuit.
SERVICE_PREFIX = "events:"
SHORTEST_KEY = 24  # Bytes, as Standard Webhooks asks.

Item = TypeVar("Item")


def _split(value: object) -> object:
    if isinstance(value, str):
        return [each.strip() for each in value.split(",") if each.strip()]
    return value


# A list in the file, or text with commas in the environment.
Listed = Annotated[tuple[Item, ...], BeforeValidator(_split)]


class EventType(StrEnum):
    REFUND_PAID = "refund.paid"
    REFUND_FAILED = "refund.failed"
    SAGA_STUCK = "saga.stuck"
    SAGA_COMPLETED = "saga.completed"


def _address(url: SecretStr) -> SecretStr:
    try:
        return SecretStr(str(HttpUrl(url.get_secret_value())))
    except ValidationError:
        raise ValueError("not an http or https address") from None


def _signing_key(secret: SecretStr) -> SecretStr:
    try:
        key = base64.b64decode(secret.get_secret_value().removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if len(key) < SHORTEST_KEY:
        raise ValueError(f"give whsec_ and then at least {SHORTEST_KEY} random bytes in base64")
    return secret


class Destination(Limits):
    kind: Literal["webhook", "slack"] = "webhook"
    # A secret, because whoever has a Slack address can post to the channel.
    url: Annotated[SecretStr, AfterValidator(_address)]
    secret: Annotated[SecretStr, AfterValidator(_signing_key)] = SecretStr("")
    types: Listed[EventType] = tuple(EventType)
    # False drops what is still waiting for it, too.
    enabled: bool = True

    @model_validator(mode="after")
    def fits_its_kind(self) -> Self:
        if self.kind == "webhook" and not self.secret:
            raise ValueError("secret is required: every event is signed")
        if self.kind == "slack" and self.model_fields_set & {"secret", "types"}:
            raise ValueError("a slack destination takes no secret and no types")
        return self


def subscribers(event_type: EventType) -> list[str]:
    return [name for name, each in _enabled("webhook").items() if event_type in each.types]


def channels() -> list[str]:
    return list(_enabled("slack"))


def _enabled(kind: str) -> dict[str, Destination]:
    return {
        name: each
        for name, each in engine().services.items()
        if isinstance(each, Destination) and each.enabled and each.kind == kind
    }

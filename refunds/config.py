"""The business's settings: the refund promise, the company's services and its providers."""

from dataclasses import dataclass, field
from typing import Annotated

from django.conf import settings
from pydantic import AfterValidator, Field, SecretStr

from refunds.money import EXPONENTS
from refunds.providers.base import HeaderValue, Provider, Url
from sagas.config import Limits, Seconds, Section

# Any other name under [services] is a POS vendor.
COMPANY_SERVICES = ("order", "courier", "campaign", "accounting", "payouts")
PATHS = ("cancel", "stop", "release", "restore", "voucher", "entries", "reversals", "transfers")


def _currency(code: str) -> str:
    # Names that come from the environment arrive in lower case.
    if code.upper() not in EXPONENTS:
        raise ValueError("not an ISO 4217 currency")
    return code.upper()


def _path_name(name: str) -> str:
    if name not in PATHS:
        raise ValueError(f"not one of the calls: {', '.join(PATHS)}")
    return name


AmountByCurrency = dict[Annotated[str, AfterValidator(_currency)], Annotated[int, Field(ge=0)]]


class Refunds(Section):
    due_within: Seconds = 86400
    wallet_provider: str | None = None
    hold_above: AmountByCurrency = {}
    hourly_limit: AmountByCurrency = {}


class Service(Limits):
    enabled: bool = True
    url: Url = ""
    token: HeaderValue = SecretStr("")
    paths: dict[Annotated[str, AfterValidator(_path_name)], str] = {}
    headers: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], HeaderValue] = {}

    def model_post_init(self, context: object) -> None:
        if self.enabled and not self.url:
            raise ValueError("url is required, unless enabled = false")

    def address(self, path: str) -> str:
        return f"{self.url}/{self.paths.get(path, path).lstrip('/')}"


@dataclass(frozen=True)
class Business:
    refunds: Refunds = field(default_factory=Refunds)
    services: dict[str, Service] = field(default_factory=dict)
    providers: dict[str, Provider] = field(default_factory=dict)

    def is_disabled(self, service: str) -> bool:
        return service in self.services and not self.services[service].enabled


def business() -> Business:
    config: Business = settings.REFUNDS
    return config

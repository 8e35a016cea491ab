"""The `[site]` and `[oidc]` tables: where the portal is, and who may sign in."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, SecretStr, model_validator

from refunds.events.config import Listed
from refunds.providers.base import Url
from sagas.config import Seconds, Section

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def host_of(url: str) -> str:
    """As Django's `ALLOWED_HOSTS` spells it."""
    host = urlsplit(url).hostname or ""
    return f"[{host}]" if ":" in host else host


def is_private(url: str) -> bool:
    """Nobody on the network can read what is sent there."""
    return urlsplit(url).scheme == "https" or host_of(url) in LOOPBACK


def _private(url: str) -> str:
    if not is_private(url):
        raise ValueError("must be https, since passwords and sessions travel there")
    return url


def _origin(url: str) -> str:
    if urlsplit(url).path:
        raise ValueError("give the scheme and the host only: the portal is served from the root")
    return url.lower()


def _time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("not an IANA time zone, such as Europe/Istanbul") from None


class Site(Section):
    # Where people reach the portal. Left out, it answers to loopback names only.
    public_url: Annotated[Url, AfterValidator(_origin), AfterValidator(_private)] = ""
    # Other names that it answers to, such as the one that services use inside the network.
    other_hosts: Listed[Annotated[str, Field(pattern=r"^([\w.-]+|\[[\w:]+\])$")]] = ()
    time_zone: Annotated[str, AfterValidator(_time_zone)] = "Europe/Istanbul"
    # For browsers that ask for neither.
    language: Literal["en", "tr"] = "en"
    session_lifetime: Seconds = 12 * 3600
    log_level: Literal["debug", "info", "warning", "error"] = "warning"
    # How long due work may wait for a worker before `/readyz` turns red.
    late_after: Seconds = 60

    @model_validator(mode="after")
    def is_public_or_local(self) -> Self:
        if self.other_hosts and not self.public_url:
            raise ValueError("other_hosts needs public_url, which turns on the second factor")
        return self

    @property
    def is_https(self) -> bool:
        return self.public_url.startswith("https:")

    @property
    def hosts(self) -> list[str]:
        public = [host_of(self.public_url)] if self.public_url else []
        return [*LOOPBACK, *public, *self.other_hosts]


class Roles(Section):
    """For each role, the identity provider's groups whose members get it."""

    support: Listed[str] = ()
    ops: Listed[str] = ()
    approver: Listed[str] = ()
    finance: Listed[str] = ()

    def granted_by(self, groups: list[object]) -> list[str]:
        return [role.title() for role, theirs in self if any(each in groups for each in theirs)]


class Oidc(Section):
    issuer: Annotated[Url, AfterValidator(_private)]
    client_id: str
    client_secret: SecretStr
    scopes: Listed[str] = ("openid", "profile", "email")
    groups_claim: str = "groups"
    roles: Roles

"""The `[site]` table: where the portal is, and for whom."""

from typing import Annotated, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from refunds.providers.base import Url
from sagas.config import Seconds, Section

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def _origin(url: str) -> str:
    if urlsplit(url).path:
        raise ValueError("give the scheme and the host only: the portal is served from the root")
    return url.lower()


def _time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("not an IANA time zone, such as Europe/Istanbul") from None


def host_of(url: str) -> str:
    """As Django's `ALLOWED_HOSTS` spells it."""
    host = urlsplit(url).hostname or ""
    return f"[{host}]" if ":" in host else host


class Site(Section):
    # Where people reach the portal. Left out, it answers to loopback names only.
    public_url: Annotated[Url, AfterValidator(_origin)] = ""
    # Other names that it answers to, such as the one that services use inside the network.
    other_hosts: tuple[Annotated[str, Field(pattern=r"^[\w.:\[\]-]+$")], ...] = ()
    time_zone: Annotated[str, AfterValidator(_time_zone)] = "Europe/Istanbul"
    # For browsers that ask for neither.
    language: Literal["en", "tr"] = "en"
    session_lifetime: Seconds = 12 * 3600
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @property
    def is_https(self) -> bool:
        return self.public_url.startswith("https:")

    @property
    def hosts(self) -> list[str]:
        public = [host_of(self.public_url)] if self.public_url else []
        return [*LOOPBACK, *public, *self.other_hosts]

"""Settings that are each valid, yet would weaken or break a guarantee."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, Tags, Warning, register
from django.db import connection

from ops_portal.site_config import is_private
from refunds.config import business
from refunds.providers.base import Provider
from sagas.config import engine
from sagas.states import NeedsPerson

SHORTEST_SECRET_KEY = 50


@register("ops_portal")
def check_settings(**kwargs: Any) -> list[CheckMessage]:
    providers = business().providers.items()
    return [
        *_site(),
        *_database(settings.DATABASES["default"]),
        *_deadlines(),
        *(problem for name, provider in providers for problem in _provider(name, provider)),
    ]


@register(Tags.database)
def check_server(databases: Sequence[str] | None = None, **kwargs: Any) -> list[CheckMessage]:
    """Runs with `migrate` and `check --database default`."""
    if not databases or connection.vendor != "postgresql":
        return []
    with connection.cursor() as cursor:
        cursor.execute("SELECT name, setting FROM pg_settings")
        return list(_server(dict(cursor.fetchall())))


def _site() -> Iterator[CheckMessage]:
    if settings.PUBLIC_URL and len(settings.SECRET_KEY) < SHORTEST_SECRET_KEY:
        yield Error(
            "SECRET_KEY is too short to protect sessions and authenticators.",
            hint=f"Use at least {SHORTEST_SECRET_KEY} random characters: openssl rand -hex 32",
            id="ops_portal.E001",
        )


def _database(database: dict[str, Any]) -> Iterator[CheckMessage]:
    if database["NAME"] == ":memory:":
        yield Error(
            "The database is in memory, so every promise would be lost.",
            hint="Name PostgreSQL in DATABASE_URL, or unset it to use a file.",
            id="ops_portal.E002",
        )
    if database["OPTIONS"].get("pool"):
        yield Error(
            "Workers fork, and would share the sockets of a connection pool.",
            hint="Remove pool from DATABASE_URL.",
            id="ops_portal.E003",
        )


def _server(setting: dict[str, str]) -> Iterator[CheckMessage]:
    if setting["default_transaction_isolation"] != "read committed":
        yield Error(
            "Under this isolation level, a worker does not see what changed before it got a lock.",
            hint="Set PostgreSQL's default_transaction_isolation to 'read committed'.",
            id="ops_portal.E004",
        )
    for name in ("fsync", "synchronous_commit"):
        if setting[name] == "off":
            yield Warning(
                f"PostgreSQL's {name} is off, so a crash can lose promises that were accepted.",
                hint="Turn it on wherever the money is real.",
                id="ops_portal.W001",
            )
    if setting["idle_in_transaction_session_timeout"] == "0":
        yield Warning(
            "A frozen web host would keep its locks, and hold up those orders.",
            hint="Add -c idle_in_transaction_session_timeout=60s to the options in DATABASE_URL.",
            id="ops_portal.W002",
        )


def _deadlines() -> Iterator[CheckMessage]:
    if engine().retry.escalate_after >= business().refunds.due_within:
        yield Warning(
            "A promise can be past due before its saga shows as stuck.",
            hint="Set retry.escalate_after well below refunds.due_within.",
            id="ops_portal.W003",
        )


def _provider(name: str, provider: Provider) -> Iterator[CheckMessage]:
    try:
        can = provider.capabilities()
    except NeedsPerson:
        return
    if not (can.key_lifetime or can.lookup != "none"):
        yield Warning(
            f"providers.{name} has neither keys nor a lookup. A person must settle each lost "
            "reply, and nothing stops a restored database from paying again.",
            hint="Take it out of the configuration during a restore: see docs/deployment.md.",
            id="ops_portal.W004",
        )
    if can.key_lifetime and can.key_lifetime <= provider.timeout + (provider.settle_window or 0):
        yield Warning(
            f"providers.{name} forgets a key before a repeat could land, so keys protect nothing.",
            hint="key_lifetime is in seconds, and should be far above timeout plus settle_window.",
            id="ops_portal.W005",
        )
    if provider.settle_window is not None and provider.settle_window < provider.timeout:
        yield Warning(
            f"providers.{name} has a settle_window below its timeout. If a call lands later than "
            "that, the customer is paid twice.",
            hint="Ask the provider for the longest that a refund can take to show in its list.",
            id="ops_portal.W006",
        )
    if (url := getattr(provider, "url", "")) and not is_private(url):
        yield Warning(
            f"providers.{name} is called without TLS, so its credentials and replies are exposed.",
            hint="Use an https address.",
            id="ops_portal.W007",
        )

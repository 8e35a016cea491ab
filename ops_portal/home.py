"""The data folder: the secret key and, by default, the database."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path
from typing import Any

import dj_database_url

from ops_portal.config import ConfigError


def open_home() -> Path:
    # Not relative to the working directory: a second, empty database would forget every promise.
    home = Path(os.environ.get("OPS_PORTAL_HOME") or "~/.ops-portal").expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"OPS_PORTAL_HOME: {error}") from None
    return home


def secret_key(home: Path) -> str:
    if key := os.environ.get("SECRET_KEY"):
        return key
    path = home / "secret_key"
    if not path.exists():
        # Linked into place whole, so that processes that start together all get the same key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def database(home: Path) -> dict[str, Any]:
    config: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": home / "ops.sqlite3"}
    if url := os.environ.get("DATABASE_URL"):
        try:
            config = dict(dj_database_url.parse(url))
        except ValueError:
            raise ConfigError("DATABASE_URL is not a database address.") from None

    options: dict[str, Any]
    if config["ENGINE"].endswith(".sqlite3"):
        # IMMEDIATE stands in for row locks. FULL keeps the last commits through a power cut.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
        options = {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": pragmas}
    elif config["ENGINE"].endswith(".postgresql"):
        # A frozen host must give up its locks. JIT compiling costs more than our queries do.
        server = "-c idle_in_transaction_session_timeout=60s -c jit=off"
        options = {"connect_timeout": 3, "options": server}
    else:
        raise ConfigError("DATABASE_URL must name PostgreSQL or SQLite.")
    return config | {
        "OPTIONS": options | config.get("OPTIONS", {}),
        # Without these, django-q2 reconnects at every poll.
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
    }

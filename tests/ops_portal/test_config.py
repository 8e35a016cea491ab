import os
import stat
import subprocess
import sys

import pytest

from ops_portal import config, home
from tests.site import ROOT

ACME = '[providers.acme]\nkind = "http"\nurl = "https://pay.example/v1"\n'
WHOLE_ACME = ACME + 'idempotency_keys = false\nlookup = "reference"\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(text, **environment):
        (tmp_path / "ops.toml").write_text(text)
        for name, value in {"CONFIG": str(tmp_path / "ops.toml"), **environment}.items():
            monkeypatch.setenv(f"OPS_PORTAL_{name}", value)
        return config.load()

    return load


def test_the_environment_lies_over_the_file(load):
    loaded = load(
        "\ufeff" + WHOLE_ACME + "[retry]\nfirst_delay = 0.5\nmax_attempts = 3",
        RETRY__MAX_ATTEMPTS="4",
        PROVIDERS__ACME__TOKEN="12e34567",
        REFUNDS__HOLD_ABOVE__TRY="500",
    )
    assert (loaded.retry.first_delay, loaded.retry.max_attempts) == (0.5, 4)
    assert loaded.providers["acme"].token.get_secret_value() == "12e34567"
    assert loaded.refunds.hold_above == {"TRY": 500}
    assert "12e34567" not in repr(loaded) + repr(loaded.engine())


@pytest.mark.parametrize(
    ("text", "environment", "named"),
    [
        ("[retyr]\nfirst_delay = 1", {}, "retyr"),
        ("[retry]\nfirst_dealy = 1", {}, "retry.first_dealy"),
        ("[retry]\nfirst_delay = -1", {}, "retry.first_delay"),
        ("[retry]\nfirst_delay = nan", {}, "retry.first_delay"),
        ("[retry", {}, "ops.toml"),
        ("", {"CONFIG": "missing.toml"}, "missing.toml"),
        ("", {"RETYR__MAX_DELAY": "1"}, "OPS_PORTAL_RETYR__MAX_DELAY"),
        ("", {"RETRY__MAX_DELAY": "soon"}, "retry.max_delay"),
        ("[services.order]\ntimeout = 1", {}, "services.order"),
        ('[services.order]\nurl = "orders"', {}, "services.order.url"),
        ('[services.order]\nurl = "http://o.example"\npaths = {abort = "x"}', {}, "paths.abort"),
        (ACME + 'lookup = "none"', {}, "providers.acme.idempotency_keys"),
        (ACME + "idempotency_keys = true", {}, "providers.acme.lookup"),
        (WHOLE_ACME, {"PROVIDERS__ACME__TOKEN": "sk_secret\n"}, "providers.acme.token"),
        ('[providers.acme]\nkind = "os.system"', {}, "providers.acme"),
        ('[refunds]\nwallet_provider = "purse"', {}, "wallet_provider"),
        ("[refunds]\nhold_above = { TL = 5 }", {}, "hold_above.TL"),
        (WHOLE_ACME + "[services.acme]\nenabled = false", {}, "acme"),
    ],
)
def test_a_mistake_is_named(load, text, environment, named):
    with pytest.raises(config.ConfigError, match=named) as error:
        load(text, **environment)
    assert "sk_secret" not in str(error.value)


def test_a_mistake_stops_start_up_without_a_traceback():
    env = os.environ | {
        "OPS_PORTAL_CONFIG": "nope",
        "DJANGO_SETTINGS_MODULE": "ops_portal.settings",
    }
    done = subprocess.run(
        [sys.executable, ROOT / "manage.py", "worker"], env=env, capture_output=True
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)


def test_the_secret_key_is_made_once_and_private(tmp_path, monkeypatch):
    monkeypatch.delenv("SECRET_KEY", raising=False)
    assert home.secret_key(tmp_path) == home.secret_key(tmp_path)
    [path] = tmp_path.iterdir()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("command", [["worker"], ["create_api_key", "x"], ["prune"]], ids=str)
def test_commands_ask_for_migrate_first(tmp_path, command):
    env = {"OPS_PORTAL_HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, ROOT / "manage.py", *command], env=env, capture_output=True, text=True
    )
    assert (done.returncode, "Run the migrate command first" in done.stderr) == (1, True)

import json
import os
import subprocess
import sys

import pytest
from django.core.checks import run_checks
from django.db import connection

from ops_portal import config
from tests.production.identity import CLIENT, ROLES
from tests.site import ROOT

PROVIDER = {
    "kind": "http",
    "url": "https://pay.example",
    "idempotency_keys": True,
    "lookup": "reference",
}


def manage(home, *args, **env):
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "ops_portal.settings", **env}
    command = [sys.executable, ROOT / "manage.py", *args]
    return subprocess.run(
        command, env=env | {"OPS_PORTAL_HOME": str(home)}, capture_output=True, text=True
    )


def findings(**options):
    ours = [each for each in run_checks(**options) if each.id.startswith("ops_portal.")]
    assert all(each.hint for each in ours)
    return {each.id.removeprefix("ops_portal.") for each in ours}


def test_with_no_options_it_is_local_and_has_no_login(client, db, settings, django_user_model):
    assert not django_user_model.objects.exists()
    assert set(settings.ALLOWED_HOSTS) == {"localhost", "127.0.0.1", "[::1]", "testserver"}
    page = client.get("/admin/login/")
    assert "default-src 'self'" in page["Content-Security-Policy"]
    assert "unsafe" not in page["Content-Security-Policy"]
    assert findings(tags=["ops_portal"]) == set()


PROBE_HTTPS = """
import json
from django.core.management import call_command
from django.test import Client
call_command("check", deploy=True, fail_level="DEBUG")
plain = Client(headers={"Host": "ops.example"})
page = plain.get("/admin/login/", headers={"X-Forwarded-Proto": "https"})
print(json.dumps({
    "redirect": plain.get("/admin/login/").url,
    "secure_cookie": page.cookies["csrftoken"]["secure"],
    "hsts": "Strict-Transport-Security" in page,
    "machines": [plain.get(path).status_code for path in ("/healthz", "/metrics")],
}))
"""


def test_with_the_example_configuration_check_deploy_is_clean_and_people_get_https(tmp_path):
    done = manage(
        tmp_path,
        *("shell", "--no-imports", "--command", PROBE_HTTPS),
        OPS_PORTAL_CONFIG=str(ROOT / "deploy" / "config.example.toml"),
    )
    assert "no issues (0 silenced)" in done.stdout, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == {
        "redirect": "https://ops.example/admin/login/",
        "secure_cookie": True,
        "hsts": True,
        "machines": [200, 401],
    }


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("SITE__PUBLIC_URL", "http://ops.example", "site.public_url: .*must be https"),
        ("SITE__PUBLIC_URL", "https://example.com/ops", "site.public_url: .*from the root"),
        ("SITE__OTHER_HOSTS", "ops.internal", "needs public_url"),
        ("SITE__OTHER_HOSTS", "*", "site.other_hosts.0"),
        ("SITE__TIME_ZONE", "Izmir", "site.time_zone"),
        ("OIDC__ISSUER", "http://login.example", "oidc.issuer: .*must be https"),
        ("EVENTS__CRM__URL", "https://crm.example", "secret is required"),
        ("EVENTS__CRM__SECRET", "whsec_c2hvcnQ=", "events.crm.secret: .*at least 24"),
        ("EVENTS__CRM__TYPES", "refund.lost", "events.crm.types.0"),
    ],
)
def test_a_bad_value_stops_start_up_and_is_named(monkeypatch, name, value, message):
    monkeypatch.setenv(f"OPS_PORTAL_{name}", value)
    with pytest.raises(config.ConfigError, match=message):
        config.load()


def test_lists_and_secrets_can_come_from_the_environment(monkeypatch):
    values = {"issuer": "https://login.example", **CLIENT, "roles__approver": "leads, cfo"}
    for name, value in values.items():
        monkeypatch.setenv(f"OPS_PORTAL_OIDC__{name.upper()}", value)
    loaded = config.load()
    assert list(loaded.oidc.roles.approver) == ROLES["approver"]
    assert CLIENT["client_secret"] in loaded.engine().secrets


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, set()),
        ({"idempotency_keys": False, "lookup": "none"}, {"W004"}),
        ({"key_lifetime": 24, "settle_window": 300}, {"W005"}),
        ({"settle_window": 5}, {"W006"}),
        ({"url": "http://pay.example"}, {"W007"}),
    ],
)
def test_a_provider_that_weakens_a_guarantee_is_pointed_out(configure, changes, expected):
    configure(providers={"acme": PROVIDER | changes, "meal_card": {"kind": "manual"}})
    assert findings(tags=["ops_portal"]) == expected


def test_other_weak_settings_are_pointed_out(configure, settings, monkeypatch):
    configure(site={"public_url": "https://ops.example"}, refunds={"due_within": 600})
    settings.SECRET_KEY = "short"
    monkeypatch.setitem(settings.DATABASES["default"], "NAME", ":memory:")
    monkeypatch.setitem(settings.DATABASES["default"], "OPTIONS", {"pool": True})
    assert findings(tags=["ops_portal"]) == {"E001", "E002", "E003", "W003"}


@pytest.mark.skipif(connection.vendor != "postgresql", reason="needs PostgreSQL")
def test_a_server_that_weakens_a_guarantee_is_pointed_out(db):
    assert findings(tags=["database"], databases=["default"]) <= {"W001"}
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL default_transaction_isolation = 'serializable'")
        cursor.execute("SET LOCAL synchronous_commit = off")
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
    assert findings(tags=["database"], databases=["default"]) == {"E004", "W001", "W002"}


@pytest.mark.parametrize("path", ["orders/line%0Abreak", "cancellations/", "nothing"])
def test_an_api_path_that_matches_nothing_is_answered_in_json(client, path):
    reply = client.post(f"/api/v1/{path}")
    assert (reply.status_code, reply.json()["errors"][0]["code"]) == (404, "not_found")

import json
import re
import shutil
import subprocess
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from refunds.api.models import DEFAULT_SCOPES, ApiKey
from sagas import clock, store
from tests.site import ROOT
from tests.world import DAY, MINUTE, cancellation

MONITORING = ROOT / "deploy" / "monitoring"

needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")


def problems():
    response = Client().get("/readyz")
    assert response.status_code == (503 if response.json()["problems"] else 200)
    return response.json()["problems"]


def families(world):
    return {f.name: f for f in text_string_to_metric_families(world.client.get("/metrics").text)}


def scrape(world):
    """Each metric's non-zero values, by its labels' values in the order of their names."""
    return {
        name.removeprefix("ops_portal_"): {
            "/".join(value for _, value in sorted(sample.labels.items())): sample.value
            for sample in family.samples
            if sample.value
        }
        for name, family in families(world).items()
    }


class TestReadiness:
    def test_red_until_a_worker_is_heard_and_again_once_it_is_silent(self, world):
        assert problems() == ["workers_silent"]
        world.run(1)
        assert problems() == []
        world.now += timedelta(seconds=17)
        assert problems() == ["workers_silent"]
        assert Client().get("/healthz").status_code == 200

    def test_red_when_a_worker_has_a_heartbeat_yet_does_no_work(self, world):
        world.cancel()
        world.now += timedelta(seconds=61)
        world.runner.tick()
        assert problems() == ["work_late"]
        world.run()
        assert problems() == []

    def test_work_that_waits_on_purpose_is_not_late(self, world):
        store.pause("keyed", world.now)
        world.fail("courier", status=503)
        world.cancel_all([cancellation(f"o{n}") for n in range(12)])
        world.run(5 * MINUTE)
        assert problems() == []
        figures = scrape(world)
        assert figures["circuit_open"] == {"courier": 1}
        assert figures["service_paused"] == {"keyed": 1}

    def test_red_without_the_database(self, monkeypatch):
        def unreachable():
            raise OperationalError("connection refused")

        monkeypatch.setattr(clock, "now", unreachable)
        assert problems() == ["database_unavailable"]

    def test_a_probe_may_name_any_host_and_nothing_else_may(self, client):
        assert client.get("/healthz", headers={"Host": "pod.invalid"}).status_code == 200
        assert client.get("/admin/", headers={"Host": "pod.invalid"}).status_code == 400


class TestMetrics:
    def test_they_need_a_key_with_the_scope(self, world, client):
        _, key = ApiKey.objects.create_key(name="orders", scopes=DEFAULT_SCOPES)
        assert client.get("/metrics").status_code == 401
        assert client.get("/metrics", headers={"Authorization": f"Bearer {key}"}).status_code == 403
        reply = world.client.get("/metrics", headers={"Accept": "text/plain;version=0.0.4"})
        assert (reply.status_code, reply["Content-Type"][:10]) == (200, "text/plain")

    def test_they_tell_what_is_open_and_why(self, world):
        world.fail("keyed", call="send", subject="pay-refused", status=402)
        world.cancel("refused", amount=1000)
        world.cancel("yen", provider="unheard-of", amount=5800, currency="JPY")
        world.run(DAY)
        world.fail("keyless", call="send", hang_up=True)
        world.cancel("lost", provider="keyless", amount=200)
        world.cancel("paid")
        world.run(10)
        world.cancel("waiting", amount=30)
        world.now += timedelta(seconds=55)
        world.runner.tick()

        figures = scrape(world)
        assert figures["open_sagas"] == {
            "0-1m/cancellation": 1,
            "1-5m/cancellation": 1,
            "24h+/cancellation": 2,
        }
        assert figures["oldest_open_saga_seconds"] == {"cancellation": DAY + 65}
        assert figures["stuck_sagas"] == {"cancellation": 2}
        assert figures["stuck_by_cause"] == {"refused/keyed": 1, "not_configured/": 1}
        assert figures["unknown_outcomes"] == {"keyless": 1}
        assert figures["owed_minor_units"] == {"TRY": 1230, "JPY": 5800}
        assert (figures["refunds_owed"], figures["refunds_past_due"]) == ({"": 4}, {"": 2})
        assert figures["recent_attempts"]["send/unknown/keyless"] == 1
        assert figures["recent_attempts"]["send/done/order"] == 2
        assert figures["workers"] == {"": 1}
        assert figures["worker_lag_seconds"]["order"] == 55

    def test_refund_time_runs_from_the_promise(self, world):
        store.pause("keyed", world.now)
        for n in range(10):
            world.cancel(f"o{n}")
            world.now += timedelta(seconds=100)
        store.unpause("keyed", world.now)
        world.run()
        figures = scrape(world)
        expected = {"50": 500, "90": 900, "99": 1000}
        assert figures["refund_time_seconds"] == pytest.approx(expected, abs=1)
        assert figures["refund_time_mean_seconds"] == pytest.approx({"": 550}, abs=1)
        world.now += timedelta(hours=1)
        assert scrape(world)["refund_time_seconds"] == {}


def dashboard_queries():
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


def metrics_named_in(text):
    return set(re.findall(r"ops_portal_\w+", text))


class TestWhatShipsWithThem:
    def test_the_dashboard_the_alerts_and_the_manual_name_the_real_metrics(self, world):
        served = set(families(world))
        assert metrics_named_in(" ".join(dashboard_queries())) == served
        assert metrics_named_in((ROOT / "docs" / "monitoring.md").read_text()) == served
        assert set() < metrics_named_in((MONITORING / "alerts.yml").read_text()) <= served

    @needs_promtool
    def test_promtool_accepts_the_metrics(self, world):
        world.cancel()
        world.run()
        page = world.client.get("/metrics").content
        subprocess.run(["promtool", "check", "metrics"], input=page, check=True)

    @needs_promtool
    def test_each_alert_fires_when_it_should(self):
        subprocess.run(["promtool", "check", "rules", "alerts.yml"], cwd=MONITORING, check=True)
        cases = ROOT / "tests" / "production" / "alert_cases.yml"
        subprocess.run(["promtool", "test", "rules", cases], check=True)
        alerts = re.findall(r"- alert: (\w+)", (MONITORING / "alerts.yml").read_text())
        assert [alert for alert in alerts if alert not in cases.read_text()] == []

    @needs_promtool
    def test_the_dashboards_queries_are_valid(self, tmp_path):
        rules = [{"record": f"q{n}", "expr": query} for n, query in enumerate(dashboard_queries())]
        (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
        subprocess.run(["promtool", "check", "rules", tmp_path / "rules"], check=True)

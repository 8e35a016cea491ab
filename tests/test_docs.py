"""The docs' examples are run, so that they stay true."""

import re
import tomllib

import pytest
import requests

from ops_portal.config import Config
from ops_portal.sandbox import Sandbox
from ops_portal.sandbox.server import serving
from sagas.definitions import registry
from tests.refunds.desk import Desk
from tests.site import ROOT
from tests.world import HOUR

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_example_requests_work(world):
    statuses = []
    for example in examples("docs/api.md", "http"):
        line, _, body = example.partition("\n")
        method, path = line.split()
        statuses.append(world.client.generic(method, path, body, "application/json").status_code)
    assert statuses == [202, 200, 202, 200]
    world.run()
    assert (world.record.paid("pay-9"), world.record.paid("pay-10")) == ([45500], [6000])
    assert world.status("IZM-1044")["state"] == "completed"

    page = (ROOT / "docs/api.md").read_text()
    for deed in world.record.deeds["IZM-1042"]:
        [fields] = re.findall(
            rf"^\| `{{{deed.service}}}/{deed.call}` \|(.*?)\|", page, re.MULTILINE
        )
        assert {"order_id", *re.findall(r"\w+", fields)} == set(deed.body)


@pytest.mark.parametrize("page", ["README.md", "docs/configuration.md"])
def test_the_example_configuration_loads(page):
    [example] = examples(page, "toml")
    assert Config(**tomllib.loads(example)).providers["acme"].settle_window == 300


@pytest.mark.parametrize("page", ["providers", "monitoring", "deployment"])
def test_the_other_tables_load_with_their_secrets_from_the_environment(page, monkeypatch, tmp_path):
    (tmp_path / "acme.py").write_text(examples("docs/providers.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    secrets = {"SECRET": "whsec_" + "A" * 44, "URL": "https://chat.example/hook"}
    for example in examples(f"docs/{page}.md", "toml"):
        with monkeypatch.context() as patch:
            for name, key in re.findall(r"(OPS_PORTAL_\w+__(\w+))", example):
                patch.setenv(name, secrets.get(key, "a-secret"))
            Config(**tomllib.loads(example.replace('"..."', f'"{"5A" * 32}"')))


def test_the_starting_configuration_never_sends_a_lost_refund_again_unasked(world):
    tables = tomllib.loads((ROOT / "deploy/config.example.toml").read_text())
    acme = tables["providers"]["acme"] | {"url": world.tables["providers"]["keyless"]["url"]}
    world.configure(providers={"acme": acme})
    world.fail("keyless", call="send", effect="done", lands_after=HOUR, status=502, times=1)
    world.cancel(provider="acme", amount=100)
    world.run(2 * HOUR)
    assert world.paid() == [100]


def test_a_restore_can_be_settled_by_hand_at_a_provider_that_is_taken_out(world, staff):
    desk = Desk(world, staff)
    blind = world.tables["providers"]["keyless"] | {"lookup": "none"}
    world.configure(providers={"keyless": None})
    world.cancel("paid before", provider="keyless")
    world.cancel("not yet", provider="keyless")
    world.run()
    desk.together("was_paid", world.step("payment", "paid before").pk, reference="re_earlier")
    world.configure(providers={"keyless": blind})
    desk.ask("retry", world.step("payment", "not yet").pk)
    world.run(HOUR)
    assert (world.paid("paid before"), world.paid("not yet")) == ([], [45500])


def test_the_example_fault_is_switched_on_and_a_misspelt_one_is_refused():
    [fault] = re.findall(r"-d '(.*)'", (ROOT / "docs/sandbox.md").read_text())
    with serving(sandbox := Sandbox()) as url:
        statuses = [
            requests.post(f"{url}/_sandbox/faults", body).status_code
            for body in (fault, fault.replace("keyless", "keyles"))
        ]
    assert (statuses, len(sandbox.faults)) == ([200, 400], 1)


def test_the_example_saga_runs(world, monkeypatch):
    monkeypatch.setitem(registry, "recall", None)
    [example] = examples("docs/architecture.md", "python")
    exec(example, module := {})
    module["recall"]("IZM-1")
    world.run()
    assert world.record.done("IZM-1") == ["courier/release"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]

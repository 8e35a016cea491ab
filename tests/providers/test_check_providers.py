import pytest
from django.core.management import CommandError, call_command
from pydantic import ValidationError

from ops_portal.sandbox.server import serving
from refunds import providers
from tests.world import merged


@pytest.fixture
def served(world):
    """Over real HTTP, on loopback."""
    with serving(world.sandbox) as url:
        world.configure(**world.sandbox.config(url))
        yield world


def test_good_credentials_pass_and_nothing_is_sent(served, capsys):
    served.configure(providers={"meal": {"kind": "manual"}, "adyen": {"webhook_secret": None}})
    call_command("check_providers")
    printed = capsys.readouterr().out
    assert printed.count(": ok\n") == len(served.tables["providers"])
    assert "no refund is ever confirmed" in printed
    assert "Without settle_window" in printed
    assert {call for _, call in served.record.calls} == {"look"}


@pytest.mark.parametrize(
    ("name", "setting", "shown"),
    [
        ("stripe", "secret_key", "HTTP 401"),
        ("adyen", "api_key", "HTTP 401"),
        ("adyen", "merchant_account", "Invalid Merchant Account"),
        ("iyzico", "secret_key", "Invalid signature"),
        ("paytr", "merchant_salt", "paytr_token"),
    ],
)
def test_a_wrong_credential_fails_with_advice(served, capsys, name, setting, shown):
    served.configure(providers={name: {setting: "mistaken"}})
    with pytest.raises(CommandError, match=f"^Failed: {name}.$"):
        call_command("check_providers")
    printed = capsys.readouterr().out
    assert shown in printed
    assert "Check the credentials" in printed


def test_a_quoted_secret_is_not_printed(served, capsys):
    served.fail("stripe", status=401, body={"error": {"message": "Bad sk_test_sandbox\x1b[2J"}})
    with pytest.raises(CommandError):
        call_command("check_providers", "stripe")
    assert "Bad [secret] [2J" in capsys.readouterr().out


def test_paytr_not_knowing_the_made_up_order_is_a_pass(served, capsys):
    served.fail("paytr", status=200, body={"status": "error", "err_no": "004"})
    call_command("check_providers", "paytr")
    assert capsys.readouterr().out.startswith("paytr (paytr): ok")


def test_a_broken_connection_fails(served, capsys):
    served.fail("iyzico", hang_up=True)
    with pytest.raises(CommandError):
        call_command("check_providers", "iyzico")
    assert "FAILED: connection broke" in capsys.readouterr().out


def test_an_unknown_name_is_an_error(served):
    with pytest.raises(CommandError, match="strip is not one of"):
        call_command("check_providers", "strip")


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("stripe", "secret_key", ""),
        ("stripe", "secret_key", "sk_live_1\n"),
        ("adyen", "url", None),
        ("adyen", "webhook_secret", "not hexadecimal"),
        ("iyzico", "api_key", None),
        ("paytr", "webhook_secret", "unheard of"),
    ],
)
def test_a_bad_setting_is_named(world, name, setting, value):
    with pytest.raises(ValidationError, match=setting):
        providers.load(merged(world.tables["providers"][name], {setting: value}))

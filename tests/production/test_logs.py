import json
import logging

import pytest
from django.db import transaction

from ops_portal.monitoring.logs import json_formatter
from tests.world import cancellation

TOKEN = 'a "quoted" token'

logger = logging.getLogger("refunds")


@pytest.fixture
def lines(caplog):
    """What has been logged so far, as the site writes it."""
    caplog.handler.setFormatter(json_formatter([TOKEN, ""]))
    for name in ("ops_portal", "refunds", "sagas"):
        caplog.set_level("INFO", name)
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_a_requests_lines_carry_its_id(world, lines):
    reply = world.client.get("/api/v1/orders/İZM%2F1", headers={"X-Request-ID": "r-1"})
    ours, djangos = lines()
    assert reply["X-Request-ID"] == ours["request_id"] == djangos["request_id"] == "r-1"
    assert (ours["order_id"], ours["status_code"]) == ("İZM/1", 404)
    logger.warning("Between requests")
    assert "request_id" not in lines()[-1]


@pytest.mark.parametrize("given", ["", "x" * 101, "two words", "line\n"])
def test_an_unfit_request_id_is_replaced(client, given):
    assert len(client.get("/", headers={"X-Request-ID": given})["X-Request-ID"]) == 32


def test_a_query_string_is_never_logged(client, lines):
    client.get("/nowhere?q=needle")
    assert len(lines()) == 2
    assert "needle" not in str(lines())


@pytest.mark.parametrize(
    "private",
    [
        TOKEN,
        "AbCd1234." + "k" * 32,
        "+90 532 000 11 22",
        "0 (532) 000-11-22",
        "05320001122",
        "0532.000.11.22",
        "%2B90%20532%20000%2011%2022",
    ],
)
def test_secrets_and_phone_numbers_are_blanked_wherever_words_go(lines, private):
    try:
        raise ValueError(f"[{private}]")
    except ValueError:
        logger.exception("[%s]", private, extra={"error": f"[{private}]", "phone": private})
    [line] = lines()
    assert "phone" not in line
    texts = {line["event"], line["error"], line["exception"].split()[-1]}
    assert texts in ({"[[secret]]"}, {"[[number]]"})


def test_times_addresses_and_ids_survive(lines):
    text = "At 2027-02-06 09:40:00, 192.168.100.200:5432 refused 0123456789abcdef, twice\n"
    text += "Listening at: http://127.0.0.1:8000 (123456)"
    logger.warning(text, extra={"order_id": "5320001122"})
    [line] = lines()
    assert (line["event"], line["order_id"], line["level"]) == (text, "5320001122", "warning")


def test_an_order_can_be_followed_from_its_request_to_its_steps(world, lines, monkeypatch):
    monkeypatch.setattr(transaction, "on_commit", lambda then: then())  # A test never commits.
    world.fail("keyed", call="send", status=503, body={"code": "ring 0532 000 11 22"}, times=1)
    reply = world.post("cancellations", cancellation(customer_phone="0532 000 11 22"))
    world.run()
    [started] = [line for line in lines() if line["event"] == "Saga started"]
    [failed] = [line for line in lines() if line["level"] == "warning"]
    step = world.step("payment")
    assert started["request_id"] == reply["X-Request-ID"]
    assert started["subject"] == failed["subject"] == "IZM-1"
    assert started["saga_id"] == failed["saga_id"] == step.saga_id
    assert (failed["step_id"], failed["error"]) == (step.pk, "HTTP 503 ring [number]")
    assert "000 11" not in str(lines())

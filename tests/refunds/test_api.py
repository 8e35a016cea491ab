import json
import re

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from refunds.api.models import ApiKey
from refunds.models import Order
from tests.world import cancellation, partial_refund

PAYMENT = {"provider": "keyed", "payment_id": "p", "amount": 100}


def problems(response):
    return [(error["attr"], error["code"]) for error in response.json()["errors"]]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("fields", "attr"),
    [
        *(({"food_total": bad}, "food_total") for bad in (1.5, 1.0, -1, 10**30, "1", True, None)),
        *(({"currency": bad}, "currency") for bad in ("XYZ", "try", 949, [], "\ud800")),
        *(
            ({"order_id": bad}, "order_id")
            for bad in ("", " ", "a\0", "\ud800", "a\n", "x" * 101, 7)
        ),
        *(({"reason": bad}, "reason") for bad in ("\0", "\udfff", "x" * 501, {})),
        *(
            ({"metadata": bad}, "metadata")
            for bad in (
                [],
                {"a": "\0"},
                {"\0": 1},
                {"a": ["\ud800"]},
                {"a": "x" * 4096},
                nested(17),
            )
        ),
        *(
            ({"cancelled_at": bad}, "cancelled_at")
            for bad in ("2027-02-06T09:40:00", "0001-01-01T00:00+23:00", "2027-13-01T00:00Z", 5)
        ),
        ({"cause": "weather"}, "cause"),
        ({"wallet_consent": "yes"}, "wallet_consent"),
        ({"tip": 5}, "tip"),
        ({"\ud800": 5}, "\ud800"),
        ({"payments": None}, "payments"),
        ({"payments": [PAYMENT, PAYMENT]}, "payments"),
        ({"payments": [PAYMENT] * 21}, "payments.non_field_errors"),
        ({"payments": [{"provider": "keyed", "payment_id": "p"}]}, "payments.0.amount"),
        ({"payments": [PAYMENT, PAYMENT | {"amonut": 1}]}, "payments.1.amonut"),
        ({"payments": [PAYMENT | {"refund_amount": 101}]}, "payments.0.refund_amount"),
        ({"payments": [PAYMENT | {"already_refunded": 101}]}, "payments.0.already_refunded"),
        ({"payments": [PAYMENT | {"captured": False, "refund_amount": 5}]}, "payments.0.captured"),
        ({"benefits": [{"kind": "coupon"}]}, "benefits.0.amount"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_field_is_named_and_nothing_is_stored(world, fields, attr):
    response = world.post("cancellations", cancellation() | fields)
    assert (response.status_code, problems(response)[0][0]) == (400, attr)
    assert not Order.objects.exists()


@pytest.mark.parametrize("path", ["cancellations", "cancellations/batch", "refunds"])
def test_a_body_that_makes_no_sense_is_a_400(world, path):
    bodies = [b"", b"{", b"null", b"[]", b"\xff\xfe\xfd", b"[" * 100_000, b'{"a": NaN}']
    bodies += [b'{"a": 1, "a": 2}', b"9" * 5000, b" " * (8 * 1024 * 1024 + 1)]
    assert [world.post(path, body).status_code for body in bodies] == [400] * len(bodies)


def test_a_number_too_large_for_json_is_refused_in_metadata(world):
    body = json.dumps(cancellation(metadata={"a": "HUGE"})).replace('"HUGE"', "1e999")
    assert problems(world.post("cancellations", body)) == [("metadata", "invalid")]


def test_a_repeat_answers_200_and_a_different_request_names_what_differs(world):
    payments = [PAYMENT, PAYMENT | {"payment_id": "q"}]
    fields = {"metadata": {"a": 1e300, "b": 1}, "cancelled_at": "2027-02-06T12:00:00+03:00"}
    first = world.cancel(payments=payments, **fields)
    fields |= {"cancelled_at": "2027-02-06T09:00:00Z", "wallet_consent": False, "stage": None}
    repeat = world.post("cancellations", cancellation(payments=payments[::-1], **fields))
    assert (repeat.status_code, repeat.json()) == (200, first)

    other = world.post("cancellations", cancellation(cause="customer", **fields))
    assert other.status_code == 409
    assert sorted(problems(other)) == [
        ("cause", "request_differs"),
        ("payments", "request_differs"),
    ]


@pytest.mark.parametrize(
    ("path", "body", "problem"),
    [
        ("refunds", partial_refund("a", 11), ("amount", "request_differs")),
        ("refunds", partial_refund("b", 45491), ("amount", "exceeds_payment")),
        ("refunds", partial_refund("b", 1, charged=9), ("payment.amount", "payment_differs")),
        ("refunds", partial_refund("b", 1, "gone"), ("order_id", "order_cancelled")),
        ("cancellations", cancellation(currency="EUR"), ("currency", "order_differs")),
        (
            "cancellations",
            cancellation("new", payments=cancellation()["payments"]),
            ("payments.0.payment_id", "payment_of_another_order"),
        ),
    ],
)
def test_a_request_that_contradicts_an_earlier_one_is_a_409(world, path, body, problem):
    world.post("refunds", partial_refund("a", 10))
    world.cancel("gone")
    response = world.post(path, body)
    assert (response.status_code, problems(response)) == (409, [problem])
    assert (Order.objects.count(), world.status()["customer"]["refund_amount"]) == (2, 10)


@pytest.mark.parametrize(
    "order_id", ["a/b", "#1?x=%2F", "ıİ 東京", "trailing/", " padded ", "batch"]
)
def test_ids_are_any_printable_text(world, order_id):
    world.cancel(order_id)
    world.run()
    assert (world.status(order_id)["order_id"], world.paid(order_id)) == (order_id, [45500])


def test_an_unknown_order_is_a_404_and_ids_are_case_sensitive(world):
    world.cancel()
    for order_id in ("izm-1", "%00", "%FF"):
        assert world.client.get(f"/api/v1/orders/{order_id}").status_code == 404


def test_a_bad_item_spoils_no_other_in_a_batch(world):
    items = [
        cancellation("a"),
        cancellation("b", amount=-1),
        cancellation("a"),
        cancellation("a", cause="customer"),
        cancellation("c", payments=cancellation("a")["payments"]),
        None,
        cancellation("d"),
    ]
    results = world.post("cancellations/batch", {"cancellations": items}).json()["results"]
    assert [each["status"] for each in results] == [202, 400, 200, 409, 409, 400, 202]
    assert [each["order_id"] for each in results] == [*"abaac", None, "d"]
    assert results[1]["errors"][0]["attr"] == "payments.0.amount"
    world.run()
    assert [world.paid(order_id) for order_id in "abcd"] == [[45500], [], [], [45500]]


def test_a_batch_past_500_is_refused_whole(world):
    items = [cancellation(str(number)) for number in range(501)]
    response = world.post("cancellations/batch", {"cancellations": items})
    assert (problems(response), Order.objects.count()) == ([("cancellations", "max_length")], 0)


def test_queries_do_not_grow_with_the_batch(world):
    def queries(work):
        with CaptureQueriesContext(connection) as captured:
            work()
        return len([each for each in captured if not re.search("SAVEPOINT|NOTIFY", each["sql"])])

    def batch_of(count):
        world.cancel_all([cancellation(f"{count}-{number}") for number in range(count)])

    world.cancel("warm-up")
    world.run()
    assert queries(lambda: world.cancel()) <= 17
    assert queries(world.status) <= 7
    world.run()
    # Small, since SQLite splits an insert at 999 values.
    intake_1, work_1 = queries(lambda: batch_of(1)), queries(lambda: world.run(1))
    intake_7, work_7 = queries(lambda: batch_of(7)), queries(lambda: world.run(1))
    assert (intake_7, work_7) == (intake_1, work_1)


def test_a_key_must_be_valid_and_have_the_scope(world, capsys):
    def statuses(header):
        client = Client(headers={"Authorization": header})
        post = client.post("/api/v1/cancellations", cancellation(), "application/json")
        return post.status_code, client.get("/api/v1/orders/IZM-1").status_code

    call_command("create_api_key", "support", "--scope", "status")
    key = capsys.readouterr().out.splitlines()[-1]
    assert statuses(f"Bearer {key}") == (403, 404)
    for header in ("", "Bearer", f"Bearer {key}x", f"Basic {key}", "Bearer a\0.b", "Bearer é"):
        assert statuses(header) == (401, 401)
    assert key.split(".")[1] not in str(list(ApiKey.objects.values()))
    ApiKey.objects.update(revoked=True)
    assert statuses(f"Bearer {key}") == (401, 401)


def test_the_schema_is_valid_and_swagger_needs_no_other_host(client, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema")
    assert "/api/v1/cancellations/batch" in (tmp_path / "schema").read_text()
    page = client.get("/api/docs").content.decode()
    assert "/static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js" in page
    assert "https://" not in page


def test_an_unknown_field_hides_no_other_mistake(world):
    response = world.post("cancellations", cancellation(x=1, food_total=45.5))
    assert problems(response) == [("x", "unknown_field"), ("food_total", "invalid")]

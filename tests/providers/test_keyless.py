"""iyzico and PayTR, where only a lookup stands between a retry and a second payment."""

import pytest

from ops_portal.sandbox.providers import FakeIyzico, FakePayTR
from sagas.models import Attempt
from tests.providers.rig import PAYMENT, Canned, Rig, adapter, outcome, request, result
from tests.world import DAY, HOUR, MINUTE

IYZICO, PAYTR = adapter(FakeIyzico()), adapter(FakePayTR())
ERROR = {
    "iyzico": lambda code: {"status": "failure", "errorCode": code},
    "paytr": lambda code: {"status": "error", "err_no": code},
}


@pytest.fixture(params=["iyzico", "paytr"])
def rig(world, request):
    return Rig(world, request.param)


def row(serial, price, reference="r", second=0, **fields):
    return {
        "refundTxId": serial,
        "refundConversationId": reference,
        "refundPrice": price,
        "refundStatus": 1,
        "createdDate": f"2027-02-06T12:40:{second:02}Z",
    } | fields


def report(*lines, **fields):
    payment = {"paymentId": PAYMENT, "paymentRefundStatus": "NOT_REFUNDED", "currency": "TRY"}
    payment["itemTransactions"] = [{"refunds": rows} for rows in lines]
    return {"status": "success", "payments": [payment | fields]}


def entry(amount="1", **fields):
    return {"return_amount": amount, "return_date": "2027-02-06 12:40", "reference_no": ""} | fields


def returns(*entries, currency="TL"):
    return {"status": "success", "currency": currency, "returns": list(entries)}


def test_a_low_balance_waits_and_tells_ops(world, rig):
    body = ERROR[rig.name]({"iyzico": "10051", "paytr": "010"}[rig.name])
    fault = rig.fail(status=200, body=body)
    rig.cancel(wallet_consent=True)
    world.run(HOUR)
    assert rig.sends > world.settings.SAGAS.retry.max_attempts
    assert (rig.standing, world.status()["state"]) == (("pending", "blocked"), "stuck")
    fault.times = 0
    world.run(6 * MINUTE)
    assert (world.paid(), world.status()["state"]) == ([45500], "completed")
    calls = Attempt.objects.filter(step=rig.step).order_by("pk").values_list("call", flat=True)
    assert list(calls) == ["look", "send"] * rig.sends


def test_a_lagging_list_does_not_cause_a_second_payment(world, rig):
    rig.fake.list_lag = 14 * MINUTE
    rig.fail(effect="done", hang_up=True, times=1)
    rig.cancel()
    world.run(HOUR)
    assert (world.paid(), rig.standing) == ([45500], ("done", ""))


def test_a_small_refund_of_unknown_outcome_is_not_sent_again(world, rig):
    rig.fail(effect="done", lands_after=2 * HOUR, hang_up=True, times=1)
    rig.refund(6000)
    world.run(HOUR)
    assert (rig.sends, rig.standing) == (1, ("unknown", "unknown"))
    world.run(2 * HOUR)
    assert (world.paid(), rig.standing) == ([6000], ("done", ""))


def test_more_than_remains_is_refused_inside_a_200(world, rig):
    rig.charge(1000)
    rig.cancel(wallet_consent=True)
    world.run(HOUR)
    assert (world.paid(), rig.sends, rig.standing) == ([], 1, ("failed", "refused"))


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("iyzico", report([row(1, "ten")])),
        ("iyzico", report([row(1, 10, refundStatus=2)])),
        ("iyzico", report([row(1, 10, errorCode="10005")])),
        ("iyzico", report(paymentRefundStatus="TOTALLY_REFUNDED")),
        ("iyzico", report(currency="EUR")),
        ("iyzico", report(paymentId="another")),
        ("paytr", returns({"refund_amount": 1001})),
        ("paytr", returns(entry("1,000"))),
        ("paytr", returns(entry("-1"))),
        ("paytr", returns({"return_amount": "1", "return_date": "2027-02-06"})),
        ("paytr", returns(currency="EUR")),
        ("paytr", {"status": "success", "currency": "TL"}),
        ("paytr", ERROR["paytr"]("004")),
    ],
)
def test_a_list_that_cannot_be_trusted_stops_the_send(world, name, body):
    rig = Rig(world, name)
    rig.fail("look", status=200, body=body)
    rig.refund(6000)
    world.run(5 * MINUTE)
    assert (rig.sends, rig.step.state) == (0, "pending")
    assert rig.step.last_error


@pytest.mark.parametrize(
    ("provider", "verdicts"),
    [
        (IYZICO, {"1000": "broken", "5087": "refused", "10246": "deferred", "10219": "unknown"}),
        (IYZICO, {"1": "unknown", 50000: "not_done"}),
        (PAYTR, {"000": "not_done", "004": "broken", "007": "deferred", "099": "unknown"}),
    ],
)
def test_errors_are_read_from_the_body_unless_the_server_failed(provider, verdicts):
    for code, verdict in verdicts.items():
        for status, expected in {200: verdict, 400: verdict, 500: "unknown"}.items():
            http = Canned(ERROR[provider.kind](code), status=status)
            assert outcome(provider.refund(request(), http)).verdict == expected


@pytest.mark.parametrize(
    ("lines", "refunds"),
    [
        ([[row(2, 0.335)], [row(1, 0.335)], [row(3, 0.33, second=1)]], [("1", 100)]),
        ([[row(1, 1), row(2, 1)]], [("1", 100), ("2", 100)]),
        ([[row(1, 1)], [row(2, 2, second=40)]], [("1", 100), ("2", 200)]),
        ([[row(1, 1)], [row(2, 2, "other")]], [("1", 100), ("2", 200)]),
    ],
)
def test_iyzicos_rows_are_added_up_by_refund(lines, refunds):
    listed = result(IYZICO.list_refunds(request(), Canned(report(*lines))))
    assert [(each.id, each.amount) for each in listed] == refunds


def test_a_cancel_in_iyzicos_dashboard_stops_our_refund(world, iyzico):
    iyzico.refund_by_hand(45500, void=True)
    iyzico.cancel()
    world.run()
    assert (iyzico.sends, iyzico.standing) == (0, ("pending", "outside_refund"))


def test_our_own_cancel_at_iyzico_is_found_after_a_lost_reply(world, iyzico):
    iyzico.charge()
    iyzico.fail(effect="done", hang_up=True)
    iyzico.cancel(captured=False)
    world.run(MINUTE)
    assert ([each.void for each in iyzico.refunds], iyzico.standing) == ([True], ("done", ""))


def test_the_sweep_finds_a_late_failure_at_iyzico(world, iyzico):
    iyzico.refund(6000)
    world.run(2 * DAY)
    iyzico.refunds[0].status = "failed"
    world.run(2 * DAY)
    assert iyzico.standing == ("failed", "reversed")


def test_a_failure_that_iyzico_retries_itself_is_not_paid_again(world, iyzico, staff):
    iyzico.fail(effect="failed", times=1)
    iyzico.refund(6000)
    world.run(MINUTE)
    iyzico.refunds[0].status = "succeeded"
    world.skip(HOUR)
    iyzico.act(staff, "send_again")
    world.run()
    assert (world.paid(), iyzico.standing) == ([6000], ("done", ""))


def test_paytrs_made_up_ids_survive_new_entries_and_completion():
    def ids(*entries):
        return {
            each.id for each in result(PAYTR.list_refunds(request(), Canned(returns(*entries))))
        }

    before = ids(entry("10,8"), entry("10.80"))
    after = ids(entry("2"), entry("10.80", date_completed="2027-02-06"), entry("10.80"))
    assert len(before) == 2
    assert before < after


def test_a_payment_type_that_paytr_cannot_refund_goes_to_the_wallet(world, paytr):
    paytr.fail(status=200, body=ERROR["paytr"]("008"))
    paytr.cancel(wallet_consent=True)
    world.run()
    assert [(each.provider, each.amount) for each in paytr.refunds] == [("wallet", 45500)]


def test_a_void_at_paytr_goes_to_a_person(world, paytr):
    paytr.cancel(captured=False)
    world.run()
    assert (paytr.sends, paytr.standing) == (0, ("failed", "refused"))

import pytest

from refunds.audit import breaches
from refunds.compensation import paying
from refunds.compensation.models import Payout, PayoutFile, Statement
from sagas.models import Saga
from sagas.store import NotAllowed
from tests.world import DAY, HOUR

STATEMENT = "2027-02-06-restaurant-r-17-TRY"
BOOKED, REVERSED, SENT = "accounting/entries", "accounting/reversals", "payouts/transfers"


@pytest.fixture
def period(desk):
    desk.accrue()
    return desk.close()


def state():
    return Statement.objects.get().state


def test_a_statement_is_booked_and_then_transferred(desk, world, period):
    desk.pay(period)

    book, transfer = world.record.deeds[STATEMENT]
    assert world.record.done(STATEMENT) == [BOOKED, SENT]
    assert book.body == transfer.body
    assert transfer.body == {
        "statement_id": STATEMENT,
        "payout_number": 1,
        "payee": "restaurant",
        "payee_id": "r-17",
        "period": "2027-02-06",
        "amount": 33600,
        "currency": "TRY",
    }
    # Pinned: a change to how keys are derived would pay a restored period twice.
    assert transfer.key == "46ff465efcdae6a0d32d40e385dbf293"
    assert (state(), Payout.objects.get().transfer_id) == ("paid", transfer.key)
    with pytest.raises(NotAllowed):
        desk.do("pay_statements", period.pk)


def test_nothing_is_paid_before_a_second_person_approves(desk, period):
    desk.ask("approve_statements", period.pk)
    with pytest.raises(NotAllowed):
        desk.do("pay_statements", period.pk)


def test_one_statement_can_be_paid_alone_and_many_go_in_chunks(desk, world, monkeypatch):
    monkeypatch.setattr(paying, "SAGAS_AT_ONCE", 2)
    for number in range(1, 5):
        desk.accrue(f"o-{number}", restaurant_id=f"r-{number}", food_total=100 * number)
    period = desk.close()
    one = f"{period.pk}:{Statement.objects.get(payee_id='r-2').pk}"
    desk.do("approve_statements", one)
    desk.do("pay_statements", one)
    world.run()
    assert desk.transfers() == [160]

    desk.pay(period)
    assert sorted(desk.transfers()) == [80, 160, 240, 320]


def test_a_refused_transfer_is_undone_and_can_be_paid_again(desk, world, period):
    world.fail("payouts", status=422, times=1)
    desk.pay(period)

    book, reversal = world.record.deeds[STATEMENT]
    assert (state(), Payout.objects.get().saga.state) == ("owed_again", "undone")
    assert reversal.body == book.body | {"entry_key": book.key}

    desk.do("pay_statements", period.pk)
    world.run()
    assert world.record.done(STATEMENT) == [BOOKED, REVERSED, BOOKED, SENT]
    assert state() == "paid"


def test_a_refused_booking_sends_nothing(desk, world, period):
    world.fail("accounting", status=422)
    desk.pay(period)
    assert (world.record.done(STATEMENT), state()) == ([], "owed_again")


@pytest.mark.parametrize("fault", [{"hang_up": True}, {"status": 500}, {"body": {}}], ids=str)
def test_a_lost_reply_pays_once(desk, world, period, fault):
    world.fail("payouts", effect="done", times=1, **fault)
    desk.pay(period)
    assert state() == "paying"

    world.run(HOUR)
    assert (desk.transfers(), state()) == ([33600], "paid")


def test_an_unknown_transfer_is_never_undone(desk, world, period):
    world.fail("payouts", effect="done", hang_up=True, times=1)
    world.fail("payouts", status=422)
    desk.pay(period)
    world.run(5 * DAY)
    transfer = world.step("transfer", STATEMENT)

    assert (world.record.done(STATEMENT), state()) == ([BOOKED, SENT], "paying")
    assert list(Saga.objects.stuck(world.now)) == [transfer.saga]
    for name, target in [("give_up", transfer.pk), ("take_back_payout", Payout.objects.get().pk)]:
        with pytest.raises(NotAllowed):
            desk.do(name, target)

    desk.do("was_done", transfer.pk, reference="EFT-77")
    assert (state(), Payout.objects.get().transfer_id) == ("paid", "EFT-77")


def test_giving_up_a_transfer_that_never_left_undoes_the_booking(desk, world, period):
    world.fail("payouts", status=401)
    desk.pay(period)
    desk.do("give_up", world.step("transfer", STATEMENT).pk)
    world.run()
    assert (world.record.done(STATEMENT), state()) == ([BOOKED, REVERSED], "owed_again")


@pytest.mark.parametrize(("books", "deeds"), [(True, [BOOKED, SENT, REVERSED]), (False, [SENT])])
def test_a_transfer_that_the_bank_returns_is_owed_again(desk, world, period, books, deeds):
    world.configure(services={"accounting": {"enabled": books}})
    desk.pay(period)
    desk.do("take_back_payout", Payout.objects.get().pk)
    world.run()
    assert (world.record.done(STATEMENT), state()) == (deeds, "owed_again")


@pytest.mark.parametrize("payouts", [None, {"enabled": False}], ids=str)
def test_without_a_payout_service_a_file_is_marked_paid(desk, world, payouts):
    world.configure(services={"payouts": payouts})
    desk.accrue("a")
    desk.accrue("b", restaurant_id="r-18")
    period = desk.close()
    desk.pay(period)
    desk.do("take_back_payout", Payout.objects.get(statement__payee_id="r-18").pk)
    desk.do("mark_file_paid", PayoutFile.objects.get().pk, reference="EFT-1")

    states = dict(Statement.objects.values_list("payee_id", "state"))
    assert states == {"r-17": "paid", "r-18": "owed_again"}
    assert world.record.done(STATEMENT) == []

    desk.do("pay_statements", period.pk)
    [again] = PayoutFile.objects.latest("pk").payouts.all()
    assert (again.statement.payee_id, again.number) == ("r-18", 2)


@pytest.mark.parametrize(
    ("tampering", "expected"),
    [
        ({"accrued": 1, "total": 1}, ["its entries come to 33600", "compensation is out by"]),
        ({"brought_forward": -1, "total": 33599}, ["brings forward -1"]),
        ({"state": "paid"}, ["its payouts say otherwise"]),
    ],
)
def test_the_audit_finds_a_statement_that_was_tampered_with(period, tampering, expected):
    original = Statement.objects.values(*tampering).get()
    Statement.objects.update(**tampering)
    found = "\n".join(breaches())
    Statement.objects.update(**original)

    assert [each for each in expected if each in found] == expected

import random
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from itertools import pairwise

import pytest

from refunds.audit import breaches
from refunds.compensation import rollforward
from refunds.compensation.days import Span, just_after, span_of
from refunds.compensation.models import Accrual, Payout, PayoutFile, Period, Statement
from refunds.compensation.rollforward import RollForward
from refunds.models import Refund
from sagas import store
from sagas.states import Call, Outcome, Verdict
from sagas.store import NotAllowed
from tests.world import DAY, HOUR


def february(day):
    return span_of(date(2027, 2, day), date(2027, 2, day))


def test_refunds_roll_forward_line_by_line(desk, world):
    world.fail(
        "keyed", subject="pay-wallet", call="send", status=422, body={"code": "cannot_receive"}
    )
    for order_id in ("bank", "mistake"):
        world.fail("keyed", subject=f"pay-{order_id}", call="send", status=422)
    world.record.add_refund(
        provider="keyed",
        payment_id="pay-others",
        amount=10000,
        currency="TRY",
        reference=None,
        status="succeeded",
        created_at=0,
    )
    orders = {"card": 1, "wallet": 10, "bank": 100, "mistake": 1000, "others": 10000}
    for order_id, amount in orders.items():
        desk.accrue(order_id, amount=amount, wallet_consent=True)
    desk.accrue("yen", amount=5800, currency="JPY")
    world.run(DAY)

    [card] = store.lock([world.step("payment", "card").pk])
    store.settle(card, Call.NOTICE, Outcome(Verdict.REFUSED), world.now)
    desk.do("hold_for_bank_transfer", world.step("payment", "bank").pk)
    desk.do("record_bank_transfer", world.step("payment", "bank").pk, reference="EFT-1")
    desk.do("send_remainder", world.step("payment", "others").pk, amount=0)
    desk.withdraw("mistake")

    assert rollforward.of_refunds(february(6)) == {
        "JPY": RollForward(promised=5800, paid=Counter(provider=5800)),
        "TRY": RollForward(promised=11111, paid=Counter(provider=1, wallet=10), closing=11100),
    }
    paid = Counter(bank_transfer=100, someone_else=10000)
    assert rollforward.of_refunds(february(7)) == {
        "TRY": RollForward(opening=11100, paid=paid, bounced=1, withdrawn=1000, closing=1)
    }


def test_compensation_rolls_forward_line_by_line(desk, world):
    desk.accrue("a")
    desk.accrue("b", restaurant_id="r-18", food_total=1000)
    desk.pay(desk.close())
    world.run(DAY)
    desk.do("reverse_accrual", desk.account("b"))
    desk.do("take_back_payout", Payout.objects.get(statement__payee_id="r-17").pk)
    world.run()

    assert [rollforward.of_compensation(february(day))["TRY"] for day in (6, 7, 8)] == [
        RollForward(promised=34400, paid=Counter(provider=34400)),
        RollForward(bounced=33600, withdrawn=800, closing=32800),
        RollForward(opening=32800, closing=32800),
    ]


def test_the_audit_finds_a_roll_forward_that_does_not_add_up(desk):
    desk.accrue()
    Refund.objects.update(amount=45501)
    found = list(breaches())
    Refund.objects.update(amount=45500)

    assert "The roll-forward of refunds is out by -1 TRY" in found


class Week:
    """Finance's acts, to be taken in any order. Those that make no sense just then are refused."""

    def __init__(self, desk, seed):
        self.desk, self.world, self.random = desk, desk.world, random.Random(seed)
        self.orders, self.returned = [], Counter()

    def cancel(self):
        self.orders.append(f"o-{len(self.orders)}")
        self.desk.accrue(
            self.orders[-1],
            payments=[],
            restaurant_id=self.random.choice(["r-1", "r-2"]),
            currency=self.random.choice(["TRY", "TRY", "JPY"]),
            food_total=self.random.randint(1, 50000),
        )

    def correct(self):
        order_id = self.random.choice(self.orders)
        account, amount = self.desk.account(order_id), self.random.randint(-30000, 5000)
        self.random.choice(
            [
                lambda: self.desk.do("adjust_accrual", account, amount=amount),
                lambda: self.desk.do("reverse_accrual", account),
                lambda: self.desk.withdraw(order_id),
            ]
        )()

    def close(self):
        self.world.run(self.random.choice([HOUR, DAY]))
        self.desk.close(self.world.now.date() - timedelta(days=self.random.randint(0, 1)))

    def pay(self):
        trouble = [{}, {"status": 422}, {"effect": "done", "hang_up": True}]
        if fault := self.random.choice(trouble):
            self.world.fail("payouts", times=1, **fault)
        # A refusal just after a lost reply would wait for a person, so refusals strike first.
        self.world.sandbox.faults.sort(key=lambda each: each.status != 422)
        self.pay_all(by_file=self.random.random() < 0.3)

    def pay_all(self, by_file=False):
        self.world.configure(services={"payouts": {"enabled": not by_file}})
        for period in Period.objects.all():
            for name in ("approve_statements", "pay_statements"):
                with suppress(NotAllowed):
                    self.desk.do(name, period.pk)
        self.world.configure(services={"payouts": {"enabled": True}})
        self.world.run(HOUR)

    def mark_paid(self):
        for file in PayoutFile.objects.all():
            with suppress(NotAllowed):
                self.desk.do("mark_file_paid", file.pk, reference="EFT")

    def bounce(self):
        if payouts := list(Payout.objects.filter(failed_at=None).order_by("pk")):
            payout = self.random.choice(payouts)
            self.desk.do("take_back_payout", payout.pk)
            self.returned[payout.statement.currency] += payout.statement.total * bool(payout.saga)
            self.world.run()


@pytest.mark.parametrize("seed", range(3))
def test_the_books_balance_under_any_order_of_acts(desk, world, seed):
    week, moments = Week(desk, seed), [world.now]
    acts = [week.cancel, week.correct, week.close, week.pay] * 6 + [week.mark_paid, week.bounce] * 2
    for act in [week.cancel, *week.random.sample(acts, len(acts))]:
        with suppress(NotAllowed):
            act()
        moments.append(world.now)

    world.sandbox.faults.clear()
    desk.accrue("last", restaurant_id="r-1", food_total=10**6, payments=[])
    world.run(DAY)
    desk.close()
    week.pay_all()
    week.mark_paid()

    moments = [*sorted(week.random.sample(moments, 8)), just_after(world.now)]
    rolls = [rollforward.of_compensation(Span(*pair)) for pair in pairwise(moments)]
    assert {roll.unexplained for each in rolls for roll in each.values()} == {0}

    # All that was accrued has reached the bank, but for what payees owe us.
    owed, overpaid, latest = Counter(), Counter(), {}
    for entry in Accrual.objects.all():
        owed[entry.currency] += entry.amount
    for deed in (deed for each in world.record.deeds.values() for deed in each):
        if deed.call == "transfers":
            owed[deed.body["currency"]] -= deed.body["amount"]
    for payout in Payout.objects.filter(saga=None, failed_at=None):
        owed[payout.statement.currency] -= payout.statement.total
    owed.update(week.returned)
    for statement in Statement.objects.order_by("period"):
        latest[statement.payee_id, statement.currency] = statement.total
    for (_, currency), total in latest.items():
        overpaid[currency] += min(total, 0)
    assert owed == overpaid == Counter({code: roll.closing for code, roll in rolls[-1].items()})

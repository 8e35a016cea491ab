import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError, transaction

from refunds.compensation.models import Accrual
from refunds.models import Cancellation, OutsideRefund, Payment, Refund, Repayment
from sagas.models import Saga, Step


@pytest.fixture
def finished(unaudited_world):
    unaudited_world.cancel()
    unaudited_world.run()
    return unaudited_world


def copy_of(model, **changes):
    row = model.objects.get()
    vars(row).update({"id": None} | changes)
    row.save(force_insert=True)


def refunded_outside_too():
    payment = Payment.objects.get()
    OutsideRefund.objects.create(payment=payment, amount=1, found_at=Saga.objects.get().started_at)


@pytest.mark.parametrize(
    ("damage", "breach"),
    [
        (lambda: Refund.objects.update(status="promised", paid_at=None), "but not paid"),
        (lambda: Repayment.objects.update(amount=1), "and 1 went back"),
        (lambda: Payment.objects.update(promised=0), "its refunds differ"),
        (refunded_outside_too, "has had 45501 refunded"),
        (lambda: copy_of(Accrual, number=2), "67200 is accrued"),
        (lambda: Step.objects.filter(name="order").update(state="pending"), "no wake-up"),
        (lambda: Saga.objects.update(state="running", closed_at=None), "no step is"),
    ],
)
def test_the_audit_names_each_breach(finished, capsys, damage, breach):
    call_command("audit")
    damage()
    with pytest.raises(CommandError):
        call_command("audit")
    lines = capsys.readouterr().out.splitlines()
    assert any(line.startswith("IZM-1") and breach in line for line in lines)


@pytest.mark.parametrize(
    "damage",
    [
        lambda: Payment.objects.update(promised=45501),
        lambda: Payment.objects.update(accounted_outside=1),
        lambda: Refund.objects.update(amount=0),
        lambda: Refund.objects.update(paid_at=None),
        lambda: copy_of(Repayment),
        lambda: copy_of(Accrual),
        lambda: copy_of(Cancellation, saga_id=999),
        lambda: Step.objects.filter(name="order").update(state="unknown"),
        lambda: Saga.objects.update(closed_at=None),
    ],
)
def test_the_database_itself_refuses(finished, damage):
    with pytest.raises(IntegrityError), transaction.atomic():
        damage()

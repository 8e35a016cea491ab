import io
from datetime import date

import pytest
from django.core.management import CommandError, call_command

from refunds.management.commands import import_report
from refunds.models import Refund, Repayment
from refunds.reconciliation import importing
from refunds.reconciliation.models import OPEN, Finding, Report
from sagas import store
from sagas.states import Call, Outcome, Verdict
from tests.world import DAY, cancellation, partial_refund

PLAIN = "refund_id,amount,currency\n"
BY_PAYMENT = "refund_id,reference,payment_id,amount,currency,date\n"
STRIPE = "balance_transaction_id,created_utc,currency,gross,fee,net,reporting_category,source_id\n"
ADYEN = (
    "Company Account,Psp Reference,Creation Date,TimeZone,Type,Modification Reference,"
    "Gross Currency,Gross Debit (GC),Gross Credit (GC),Modification Merchant Reference\n"
)


@pytest.fixture
def ids(world, monkeypatch):
    """The provider's ids for three refunds of 455.00, paid on 6 February."""
    monkeypatch.setattr(importing, "CHUNK", 2)
    world.cancel_all([cancellation(order_id) for order_id in "abc"])
    world.run()
    return [world.record.refunds[f"pay-{order_id}"][0].id for order_id in "abc"]


def plain(*ids):
    return PLAIN + "".join(f"{each},455.00,TRY\n" for each in ids)


def still_open():
    return sorted(Finding.objects.filter(OPEN).values_list("result", "refund_id"))


def test_a_report_is_matched_both_ways_and_moves_no_money(desk, world, ids):
    a, b, c = ids
    before = list(Repayment.objects.values()), list(Refund.objects.values())

    desk.reconcile(plain(a, a, "re_stranger") + f"{b},45.50,TRY\n")
    world.run(DAY)

    assert desk.report.counts == {
        "matched": 1,
        "only_ours": 1,
        "only_theirs": 1,
        "wrong_amount": 1,
        "duplicate": 1,
        "reversed": 0,
        "ambiguous": 0,
    }
    assert still_open() == [
        ("duplicate", a),
        ("only_ours", c),
        ("only_theirs", "re_stranger"),
        ("wrong_amount", b),
    ]
    assert (list(Repayment.objects.values()), list(Refund.objects.values())) == before
    assert [world.paid(order_id) for order_id in "abc"] == [[45500]] * 3


def test_the_same_or_an_overlapping_file_adds_nothing_twice(desk, ids):
    a, b, c = ids
    first = desk.reconcile(plain(a, a, b, "re_stranger"))
    assert desk.reconcile(plain("re_stranger", b, a, a)) == first
    assert (desk.report.known_rows, desk.report.findings.count()) == (4, 0)

    rows = [
        f"txn_{each},2027-02-06 09:40:00,try,-455.00,0,-455.00,refund,{each}\n" for each in (b, c)
    ]
    assert desk.reconcile(STRIPE + "".join(rows)) == {"matched": 2}
    assert still_open() == [("duplicate", a), ("only_theirs", "re_stranger")]


def test_another_currency_or_provider_does_not_match(desk, ids):
    assert desk.reconcile(f"{PLAIN}{ids[0]},455.00,EUR") == {"wrong_amount": 1, "only_ours": 2}
    assert desk.reconcile(plain(ids[1]), provider="keyless") == {"only_theirs": 1}


def test_only_our_refunds_of_the_days_covered_are_looked_for(desk, world, ids):
    world.run(DAY)
    desk.accrue("later")
    sixth = date(2027, 2, 6)

    assert desk.reconcile(plain(*ids)) == {"matched": 3}
    assert desk.reconcile(PLAIN, first_day=sixth, last_day=date(2027, 2, 7)) == {"only_ours": 1}


def test_many_refunds_paid_at_one_moment_are_all_missed(desk, ids):
    sale = "txn_1,2027-02-06 09:00:00,try,455.00,0,455.00,charge,ch_1"
    assert desk.reconcile(STRIPE + sale) == {"only_ours": 3}


def test_stripe_is_compared_in_the_customers_currency(desk, ids):
    header = STRIPE.strip() + ",customer_facing_amount,customer_facing_currency\n"
    rows = [f"txn,2027-02-06 09:40:00,eur,-9.10,0,-9.10,refund,{each},-455.00,try" for each in ids]
    failure = f"txn,2027-02-08 09:40:00,eur,9.10,0,9.10,refund_failure,{ids[0]},455.00,try"
    fee = "txn,2027-02-06 09:40:00,eur,-1.00,0,-1.00,fee,,,"

    assert desk.reconcile(header + "\n".join([failure, *rows, fee])) == {
        "matched": 3,
        "reversed": 1,
    }
    assert desk.report.other_rows == 1


def test_a_reversal_is_an_exception_until_our_records_know_of_it(desk, world, ids):
    report = ADYEN + "".join(
        [
            *(f"Co,psp,2027-02-06 10:40:00,CET,Refunded,{each},TRY,455.00,,\n" for each in ids),
            f"Co,psp,2027-02-07 10:40:00,CET,RefundedReversed,{ids[0]},TRY,,455.00,\n",
            "Co,,2027-02-07 10:40:00,CET,Fee,Transaction Fees,,,,\n",
        ]
    )
    assert desk.reconcile(report) == {"matched": 3, "reversed": 1}

    [step] = store.lock([world.step("payment", "a").pk])
    store.settle(step, Call.NOTICE, Outcome(Verdict.REFUSED), world.now)
    assert desk.reconcile(report) == {"matched": 4}
    assert still_open() == []


def test_a_refund_that_we_hold_as_failed_needs_its_reversal(desk, world):
    world.fail("keyed", call="send", effect="failed")
    desk.accrue()
    header, refund = "refund_id,amount,currency,status\n", "re_000001,455,TRY,"

    assert desk.reconcile(header + refund) == {"only_theirs": 1}
    assert desk.reconcile(f"{header}{refund}\n{refund}failed") == {"matched": 2}
    assert still_open() == []


def test_without_an_id_the_reference_or_the_payment_amount_and_day_decide(desk, ids):
    reference = Refund.objects.get(payment__payment_id="pay-a").reference
    rows = [
        f",{reference},,455.00,TRY,",
        ",,pay-b,455.00,TRY,06.02.2027",
        ",,pay-c,455.00,TRY,07.02.2027",
        f"re_second,{reference},,455.00,TRY,",
    ]
    counts = desk.reconcile(BY_PAYMENT + "\n".join(rows))
    assert counts == {"matched": 2, "only_theirs": 1, "only_ours": 1, "duplicate": 1}


def test_a_row_that_fits_two_refunds_is_ambiguous(desk, world):
    for request_id in ("ayran", "pide"):
        world.post("refunds", partial_refund(request_id, 1000))
    world.run(60)

    counts = desk.reconcile(BY_PAYMENT + ",,pay-IZM-1,10,TRY,2027-02-06")
    assert counts == {"ambiguous": 1, "only_ours": 2}


def test_an_explained_exception_stays_closed(desk, ids):
    report = plain(*ids, "re_x", "re_y", "re_z")
    desk.reconcile(report)
    kind = f"{desk.report.pk}:only_theirs"
    desk.do("resolve_exceptions", f"{kind}:{Finding.objects.get(refund_id='re_x').pk}")
    request = desk.ask("resolve_exceptions", kind)
    assert still_open() == [("only_theirs", "re_y"), ("only_theirs", "re_z")]

    desk.approve(request)
    desk.reconcile(report)
    assert still_open() == []


def test_the_command_prints_the_counts_or_the_cause(ids, tmp_path):
    file, out = tmp_path / "report.csv", io.StringIO()
    file.write_text(plain(*ids[:2]))
    call_command("import_report", "keyed", file, stdout=out)

    assert out.getvalue().startswith("matched: 2\nonly ours: 1\nonly theirs: 0\nwrong amount: 0\n")
    with pytest.raises(CommandError, match="No provider is named keyd"):
        call_command("import_report", "keyd", file)
    with pytest.raises(CommandError, match="No such file"):
        call_command("import_report", "keyed", tmp_path / "absent.csv")


def test_the_command_shows_its_progress_apart_from_its_counts(ids, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(import_report, "TELL_EVERY", 0)
    (file := tmp_path / "report.csv").write_text(plain(*ids))
    call_command("import_report", "keyed", file)
    assert capsys.readouterr().err == "Matching: 2 of 3 rows\nMatching: 3 of 3 rows\n"


def test_an_interrupted_import_says_so_and_the_same_file_finishes_it(desk, world, ids, client):
    def restart(progress):
        raise SystemExit

    def page():
        address = f"/admin/reconciliation/report/{Report.objects.get().pk}/change/"
        return client.get(address).content.decode()

    client.force_login(desk.clerk)
    report = plain("re_stranger", *ids[:2])
    with pytest.raises(SystemExit):
        desk.reconcile(report, tell=restart)
    assert "2 of 3 rows" in page()
    world.run(120)
    assert "was interrupted" in page()

    assert desk.reconcile(report) == {"matched": 2, "only_theirs": 1, "only_ours": 1}
    assert desk.report.findings.filter(OPEN).count() == 2
    assert "was interrupted" not in page()

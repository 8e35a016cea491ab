import csv
import html
import io
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client, TestCase
from django.urls import reverse

from refunds.acts.models import Act
from refunds.compensation import closing
from refunds.compensation.days import day_of
from refunds.compensation.models import Accrual, Payout, PayoutFile, Period, Rule, Statement
from refunds.reconciliation.models import OPEN, Finding
from tests.world import DAY

MARKUP = "<b>r&17</b>"


def url(name, *args):
    return reverse(f"admin:{name}", args=args)


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def finance(staff):
    return signed_in(staff("Finance"))


def submit(client, address, **fields):
    """Fills in an operation's form as the page offers it."""
    page = client.get(address).content.decode()
    hidden = re.findall(r'type="hidden" name="(token|seen)" value="([^"]*)"', page)
    with TestCase.captureOnCommitCallbacks(execute=True):
        return client.post(address, {**dict(hidden), "reason": "As agreed", **fields})


def rows(response):
    text = response.getvalue().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text), delimiter=";"))


def test_every_page_opens_for_finance_and_for_no_one_in_support(desk, world, finance, staff):
    desk.accrue(restaurant_id=MARKUP)
    desk.accrue("IZM-2")
    desk.do("adjust_accrual", desk.account(), amount=-600)
    period = desk.close()
    world.configure(services={"payouts": None})
    desk.pay(period)
    desk.reconcile(f"refund_id,amount,currency\n{MARKUP},1,TRY\nre_000001,2,TRY")
    support = signed_in(staff("Support"))

    seen, waiting = set(), [url("roll_forward"), url("record_accrual", desk.account())]
    while waiting:
        seen.add(address := waiting.pop())
        response = finance.get(address)
        assert (response.status_code, support.get(address).status_code) == (200, 403), address
        if not response.streaming:
            page = response.content.decode()
            assert MARKUP not in page, address
            links = re.findall(r'href="(/admin/(?:compensation|reconciliation)/\w[^"]*)"', page)
            # One rule stands for all.
            links = [re.sub(r"rule/\d+/", f"rule/{Rule.objects.first().pk}/", x) for x in links]
            waiting = list({*waiting, *map(html.unescape, links)} - seen)

    assert url("take_back_payout", Payout.objects.first().pk) in seen
    assert url("reconciliation_finding_change", Finding.objects.first().pk) in seen


def test_payouts_in_trouble_stand_in_the_queue(desk, world):
    world.fail("payouts", subject="2027-02-06-restaurant-r-17-TRY", status=422)
    world.fail("payouts", status=401, body={"code": "token_expired"})
    desk.accrue("refused")
    desk.accrue("stuck", restaurant_id="r-18", restaurant_name="Urla Pide")
    desk.pay(desk.close())
    stuck, clerk = Payout.objects.get(statement__payee_id="r-18"), signed_in(desk.clerk)

    queue = clerk.get(url("queue")).content.decode()
    assert "Failed payouts" in queue
    assert "token_expired" in queue
    assert "Give up" in clerk.get(url("sagas_saga_change", stuck.saga_id)).content.decode()
    statement = clerk.get(url("compensation_statement_change", stuck.statement_id))
    assert statement.context["title"] == "Statement for Urla Pide"


def test_the_chart_sums_compensation_by_cause_and_by_stage(desk, world, finance):
    world.sandbox.stages["b"] = "ready"
    for order_id, cause in [("a", "platform"), ("b", "platform"), ("c", "courier")]:
        desk.accrue(order_id, cause=cause, food_total=100)

    charts = finance.get(url("roll_forward")).context["charts"]
    assert [{bar["label"]: bar["value"] for bar in chart["bars"]} for chart in charts] == [
        {"Courier": 80, "Platform": 180},
        {"Cooking": 160, "Ready": 100},
    ]


def test_an_approver_may_read_but_not_act_or_export(desk):
    desk.accrue()
    period, approver = desk.close(), signed_in(desk.approver)

    assert approver.get(url("compensation_period_change", period.pk)).status_code == 200
    assert approver.get(url("pay_statements", period.pk)).status_code == 403
    assert approver.get(url("export_lines", period.pk, "csv")).status_code == 403


def test_an_entry_made_by_hand_shows_who_made_it_and_why(desk, finance):
    desk.accrue(courier_id="k-5")
    unknown = finance.get(url("choose_account"), {"order_id": "x", "payee": "courier"})
    chosen = finance.get(url("choose_account"), {"order_id": "IZM-1", "payee": "courier"})
    submit(finance, chosen.url, amount="12,50")
    desk.approve(Act.objects.get())

    entry = Accrual.objects.get(payee_id="k-5", amount=1250)
    page = finance.get(url("compensation_accrual_change", entry.pk)).content.decode()
    assert "No cancellation is on record" in unknown.content.decode()
    assert all(f">{each}<" in page for each in ["finance", "approver", "As agreed"])


def test_the_ledger_is_searched_by_order_or_payee(desk, finance):
    desk.accrue("a")
    desk.accrue("b", restaurant_id="r-18")

    def found(term):
        page = finance.get(url("compensation_accrual_changelist"), {"q": term})
        return [entry.payee_id for entry in page.context["cl"].result_list]

    assert [found("a"), found("r-18"), found("r-1")] == [["r-17"], ["r-18"], []]


def test_the_policy_form_takes_a_decimal_comma(desk, finance):
    fields = {"payee": "restaurant", "stages": ["cooking", "ready"], "causes": ["restaurant"]}
    submit(finance, url("change_policy"), percent="-12,5", **fields)
    desk.approve(Act.objects.get())

    assert Rule.objects.filter(percent="-12.5", payee_id="", cause="restaurant").count() == 2


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_a_closed_period_exports_the_same_for_good(desk, world, finance, extension):
    desk.accrue()
    submit(finance, url("close_period"), last_day="2027-02-06")
    period = Period.objects.get()

    def exported():
        addresses = [url(f"export_{x}", period.pk, extension) for x in ("statements", "lines")]
        addresses.append(url("export_statement", Statement.objects.earliest("pk").pk, extension))
        return [finance.get(address).getvalue() for address in addresses]

    before = exported()
    desk.pay(period)
    desk.do("adjust_accrual", desk.account(), amount=-600)
    world.run(DAY)
    desk.close()

    assert exported() == before


def test_a_payout_file_lists_what_is_still_to_be_transferred(desk, world, finance):
    world.configure(services={"payouts": None})
    desk.accrue()
    desk.pay(desk.close())
    file = PayoutFile.objects.get().pk

    [row] = rows(finance.get(url("export_payout_file", file, "csv")))
    assert (row["payee_id"], row["amount"], row["currency"]) == ("r-17", "336,00", "TRY")

    submit(finance, url("mark_file_paid", file), reference="EFT-1")
    desk.approve(Act.objects.latest("pk"))
    assert rows(finance.get(url("export_payout_file", file, "csv"))) == []


def test_the_exports_hold_the_days_asked_for(desk, world, finance):
    desk.accrue(currency="KWD")
    desk.do("adjust_accrual", desk.account(), amount=-600)
    desk.reconcile("refund_id,amount,currency\nre_000001,1,JPY")
    world.run(DAY)
    desk.accrue("later")

    def export(name, *columns):
        query = {"first_day": "2027-02-06", "last_day": "2027-02-06", "file": f"{name}.csv"}
        return [[row[x] for x in columns] for row in rows(finance.get(url("exports"), query))]

    assert export("refunds", "order_id", "amount", "refund_id") == [
        ["IZM-1", "45,500", "re_000001"]
    ]
    assert export("ledger", "amount", "percent") == [["33,600", "80,00"], ["-0,600", ""]]
    assert export("acts", "act", "approver") == [["adjust_accrual", "approver"]]
    assert export("exceptions", "amount", "our_amount") == [["1", "45,500"]]


@pytest.mark.parametrize("day", ["9999-12-31", "0001-01-01", "06/02/2027", ""])
def test_a_day_that_makes_no_sense_gets_a_message(world, finance, day):
    assert finance.get(url("roll_forward"), {"last_day": day}).context["form"].errors


def test_an_uploaded_report_puts_its_exceptions_in_the_queue(desk, finance):
    def upload(content):
        file = SimpleUploadedFile("şubat.csv", content)
        page = finance.post(url("upload_report"), {"provider": "keyed", "file": file}, follow=True)
        return page.content.decode()

    assert "The column currency is missing." in upload(b"refund_id,amount\n")
    assert "şubat.csv" in upload(b"refund_id;amount;currency\nre_x;4,50;TRY")
    assert Finding.objects.get(OPEN).amount == 450
    assert "Reconciliation exceptions" in signed_in(desk.clerk).get(url("queue")).content.decode()


def test_whoever_approves_or_pays_is_told_that_the_feed_has_given_the_entries_out(desk, world):
    desk.accrue()
    period, clerk = desk.close(), signed_in(desk.clerk)
    assert b"from the feed" not in clerk.get(url("approve_statements", period.pk)).content

    world.client.get("/api/v1/accruals")
    request = desk.ask("approve_statements", period.pk)
    assert b"from the feed" in signed_in(desk.approver).get(url("approvals")).content
    desk.approve(request)
    assert b"from the feed" in clerk.get(url("pay_statements", period.pk)).content


def test_an_unfinished_closing_shows_its_progress_and_can_be_finished(desk, world, finance):
    desk.accrue()
    period = closing.begin(day_of(world.now), world.now)

    assert b"0 of 1 rows" in finance.get(url("compensation_period_change", period.pk)).content
    assert b"Not approved yet" in finance.post(url("finish_period", period.pk), follow=True).content


def test_closing_warns_of_corrections_that_it_would_leave_out(desk, finance):
    desk.accrue()
    request = desk.ask("reverse_accrual", desk.account())
    assert b"will not have them" in finance.get(url("close_period")).content
    desk.approve(request)
    assert b"will not have them" not in finance.get(url("close_period")).content


def test_paying_says_beforehand_which_way_the_money_goes(desk, world, finance):
    desk.accrue()
    address = url("pay_statements", desk.close().pk)
    assert b"transfers the money at once" in finance.get(address).content
    world.configure(services={"payouts": None})
    assert b"a file to take to the bank" in finance.get(address).content


def test_the_ledger_tells_held_entries_from_those_of_the_next_statement(desk, world, finance):
    world.fail("order", subject="slow")
    world.fail("order", subject="refused", status=422)
    for order_id in ("slow", "refused", "sound"):
        desk.accrue(order_id)

    def found(filing):
        page = finance.get(url("compensation_accrual_changelist"), {"filing": filing})
        return {str(entry.cancellation): entry.held for entry in page.context["cl"].result_list}

    assert [found("held"), found("next")] == [{"slow": True, "refused": True}, {"sound": False}]


def test_an_exception_is_found_by_its_id_and_shows_its_explanation(desk, finance):
    desk.reconcile("refund_id,amount,currency\nre_x,1,TRY\nre_y,1,TRY")
    desk.do("resolve_exceptions", f"{desk.report.pk}:only_theirs")

    query = {"q": "re_x", "result": "only_theirs"}
    [found] = finance.get(url("reconciliation_finding_changelist"), query).context["cl"].result_list
    assert b">As agreed<" in finance.get(url("reconciliation_finding_change", found.pk)).content


def test_an_approval_and_a_payout_lead_to_their_statements(world, desk, staff, client):
    desk.accrue()
    period = desk.close()
    desk.pay(period)
    statement = period.statements.get()
    client.force_login(staff("Approver"))
    approval = Act.objects.get(operation="approve_statements")
    page = client.get(f"/admin/acts/act/{approval.pk}/change/").content.decode()
    assert f"/admin/compensation/period/{period.pk}/change/" in page
    page = client.get(f"/admin/sagas/saga/{statement.payouts.get().saga_id}/change/")
    assert f"/admin/compensation/statement/{statement.pk}/change/" in page.content.decode()

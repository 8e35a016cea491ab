"""Finance's Monday, over the demo's storm."""

import csv
import re
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from ops_portal.demo import story
from ops_portal.sandbox import storm
from refunds.compensation.chunks import MAX_ROWS_IN_REQUEST
from refunds.compensation.policy import DEFAULT_PERCENT
from tests.browser.conftest import assert_accessible
from tests.site import eventually


@pytest.fixture(scope="module")
def orders(site):
    """The demo's orders, without its faults."""
    orders = storm.orders(site.sandbox, story.PROVIDERS, seed=1)
    site.request("/api/v1/cancellations/batch", {"cancellations": orders})
    for order in orders:
        eventually(lambda order=order: site.status(order["order_id"])["state"] == "completed")
    return orders


def click(page, name):
    page.locator("#content").get_by_role("link", name=name, exact=True).first.click()
    assert_accessible(page)


def open_from_menu(page, name):
    page.locator("nav.side").get_by_role("link", name=name, exact=True).click()
    assert_accessible(page)


def submit(page, **fields):
    for name, value in (fields | {"reason": "Monday's close"}).items():
        page.locator(f"[name={name}]").fill(value)
    page.locator("#content .btn.primary").click()
    expect(page.locator(".messagelist .success")).to_be_visible()


def approve(page, showing):
    page.goto("/admin/approvals/")
    expect(page.locator("article")).to_contain_text(showing)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".messagelist")).to_contain_text("Approved")


def await_payouts(page):
    expect(page.get_by_text("Being paid")).to_have_count(0)


def lira(amount):
    return f"{amount / 100:,.2f}"


def test_the_week_is_closed_from_accrual_to_payout(site, orders, visit):
    owed = Counter()
    for order in orders:
        if order["cause"] != "restaurant":
            owed[order["restaurant_id"]] += (
                order["food_total"] * DEFAULT_PERCENT[order["stage"]] // 100
            )
    disputed = next(o for o in orders if (o["stage"], o["cause"]) == ("cooking", "platform"))
    restaurant = disputed["restaurant_id"]
    finance, approver = visit("finance"), visit("approver")

    open_from_menu(finance, "Ledger")
    finance.locator("#searchbar").fill(disputed["order_id"])
    finance.keyboard.press("Enter")
    expect(finance.locator("#result_list tbody tr")).to_have_count(1)
    click(finance, disputed["order_id"])
    expect(finance.get_by_text("80 percent of the base")).to_be_visible()
    click(finance, "Adjust the accrual")
    submit(finance, amount="-12,50")
    approve(approver, "12.50")
    owed[restaurant] -= 1250

    today = str(datetime.now(ZoneInfo("Europe/Istanbul")).date())
    open_from_menu(finance, "Periods")
    click(finance, "Close a period")
    submit(finance, last_day=today)
    period = finance.url
    click(finance, "Ask for approval")
    submit(finance)
    approve(approver, lira(owed.total()))

    statement_id = f"{today}-restaurant-{restaurant}-TRY"
    site.fail("payouts", subject=statement_id, status=422, body={"code": "bad_iban"}, times=1)
    finance.reload()
    click(finance, "Pay out")
    submit(finance)
    await_payouts(finance)
    assert site.record.done(statement_id) == ["accounting/entries", "accounting/reversals"]

    open_from_menu(finance, "Roll-forward")
    expect(finance.get_by_text("It adds up")).to_have_count(2)
    closing_debt = finance.get_by_role("row", name="Closing debt").last
    expect(closing_debt).to_contain_text(lira(owed[restaurant]))

    finance.goto(period)
    click(finance, "Payout failed; owed again")
    click(finance, restaurant)
    expect(finance.get_by_role("row", name="Total to pay")).to_contain_text(lira(owed[restaurant]))
    click(finance, "Pay out")
    submit(finance)
    await_payouts(finance)
    expect(finance.locator(".buttons .badge")).to_have_text("Paid")

    finance.emulate_media(media="print")
    expect(finance.get_by_role("row", name="Total to pay")).to_be_visible()
    expect(finance.locator("nav.side")).to_be_hidden()
    expect(finance.get_by_role("heading", name="Payouts")).to_be_hidden()

    deeds = [deed for each in site.record.deeds.values() for deed in each]
    sent = [(d.body["payee_id"], d.body["amount"]) for d in deeds if d.call == "transfers"]
    assert sorted(sent) == sorted(owed.items())
    site.manage("audit")


def test_a_report_is_reconciled_and_its_exception_explained(site, orders, visit, tmp_path):
    refunds = [r for each in site.record.refunds.values() for r in each if r.provider == "keyed"]
    rows = [f"{each.id};{each.amount // 100},00;TRY" for each in refunds[1:]]
    (report := tmp_path / "şubat.csv").write_text("\n".join(["Refund ID;Amount;Currency", *rows]))
    finance = visit("finance")

    open_from_menu(finance, "Providers' reports")
    click(finance, "Upload a report")
    finance.get_by_label("Provider").select_option("keyed")
    finance.get_by_label("File", exact=True).set_input_files(report)
    finance.get_by_role("button", name="Reconcile").click()
    expect(finance.get_by_role("row", name=re.compile("^Matched"))).to_contain_text(str(len(rows)))
    click(finance, "1")
    click(finance, refunds[0].id)
    click(finance, "Close as explained")
    submit(finance)
    approve(visit("approver"), refunds[0].id)

    open_from_menu(finance, "Exports")
    with finance.expect_download() as download:
        finance.locator("[value='exceptions.csv']").click()
    lines = download.value.path().read_text("utf-8-sig").splitlines()
    [exception] = csv.DictReader(lines, delimiter=";")
    assert (exception["result"], exception["refund_id"]) == ("only_ours", refunds[0].id)
    assert exception["resolved_at"]


def test_a_large_report_is_reconciled_behind_a_page_that_follows_it(site, visit, tmp_path):
    rows = [f"re_stranger_{number},1.00,TRY" for number in range(2 * MAX_ROWS_IN_REQUEST)]
    (report := tmp_path / "large.csv").write_text("\n".join(["refund_id,amount,currency", *rows]))
    finance = visit("finance")

    finance.goto("/admin/reconciliation/report/upload/")
    finance.get_by_label("Provider").select_option("keyless")
    finance.get_by_label("File", exact=True).set_input_files(report)
    with finance.expect_response("**/change/") as first_sight:
        finance.get_by_role("button", name="Reconcile").click()

    assert "of 10,000 rows" in first_sight.value.text()
    expect(finance.get_by_role("row", name="Only theirs")).to_contain_text("10,000")


def test_the_policy_is_changed_on_a_phone(site, visit):
    finance = visit("finance", viewport={"width": 390, "height": 800})
    open_from_menu(finance, "Policy rules")
    click(finance, "Change the policy")
    finance.get_by_label("Ready").check()
    finance.get_by_label("Platform").check()
    submit(finance, percent="92,5")
    approve(visit("approver"), "92.5")

    finance.reload()
    expect(finance.locator(".card").get_by_role("row", name="Ready")).to_contain_text("92.50")

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.site import Site, eventually
from tests.world import cancellation, partial_refund


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("home")) as site:
        site.serve()
        site.start("worker")
        yield site


def post_at_once(site, path, bodies):
    with ThreadPoolExecutor(len(bodies)) as pool:
        return Counter(pool.map(lambda body: site.request(f"/api/v1/{path}", body)[0], bodies))


def test_twelve_identical_posts_at_once_refund_once(site):
    assert post_at_once(site, "cancellations", [cancellation()] * 12) == {202: 1, 200: 11}
    eventually(lambda: site.status()["state"] == "completed")
    assert site.record.paid("pay-IZM-1") == [45500]
    assert [each["amount"] for each in site.status()["accruals"]] == [33600]
    assert "in order" in site.manage("audit")


@pytest.mark.parametrize("known_order", [False, True])
def test_of_racing_refunds_only_those_that_fit_are_paid(site, known_order):
    order_id = f"race-{known_order}"
    if known_order:
        site.request("/api/v1/refunds", partial_refund("first", 1, order_id, charged=100))
    racing = [partial_refund(f"r{n}", 60, order_id, charged=100) for n in range(8)]
    assert post_at_once(site, "refunds", racing) == {202: 1, 409: 7}
    eventually(lambda: site.status(order_id)["state"] == "completed")
    assert sum(site.record.paid(f"pay-{order_id}")) == 60 + known_order


def test_a_chunked_body_and_an_awkward_id_survive_the_real_server(site):
    order_id = "İzmir/#1 100%"
    body = json.dumps(cancellation(order_id)).encode()
    with closing(HTTPConnection(site.url.removeprefix("http://"))) as connection:
        chunks = iter([body[:50], body[50:]])
        connection.request(
            "POST", "/api/v1/cancellations", chunks, {"Authorization": f"Bearer {site.key}"}
        )
        assert connection.getresponse().status == 202
    eventually(lambda: site.status(order_id)["state"] == "completed")
    assert site.record.paid(f"pay-{order_id}") == [45500]

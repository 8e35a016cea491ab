"""The real server against generated and outsized requests, with its memory capped."""

import http.client
import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from refunds.api.models import Scope
from tests.site import Site, eventually
from tests.world import cancellation

MB = 1024 * 1024
MEMORY_CAP = 400 * MB
POSTS = ["cancellations", "cancellations/batch", "refunds"]


def children(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("home")) as site:
        site.configure(site={"log_level": "error"})
        scopes = [f"--scope={scope}" for scope in Scope.values]
        site.key = site.manage("create_api_key", "everything", *scopes).split()[-1]
        server = site.serve()
        resource.prlimit(server.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        for pid in eventually(lambda: children(server)):
            resource.prlimit(int(pid), resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield site


def test_schemathesis_finds_no_server_error_and_no_reply_off_the_schema(site, tmp_path):
    site.request("/api/v1/cancellations", cancellation())
    checks = [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_schema_conformance",
    ]
    done = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/api/schema"),
            *("--header", f"Authorization: Bearer {site.key}", "--checks", ",".join(checks)),
            *("--seed=1", "--max-examples=30", "--phases=examples,coverage,fuzzing"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "in order" in site.manage("audit")


def post(site, path, body, declared=None):
    """The status and the error's code. `declared` promises a longer body than is ever sent."""
    connection = http.client.HTTPConnection(site.url.removeprefix("http://"), timeout=60)
    headers = {
        "Authorization": f"Bearer {site.key}",
        "Content-Type": "application/json",
        "Content-Length": str(declared or len(body)),
    }
    try:
        connection.request("POST", f"/api/v1/{path}", body, headers)
        reply = connection.getresponse()
        return reply.status, json.load(reply)["errors"][0]["code"]
    finally:
        connection.close()


@pytest.mark.parametrize("path", POSTS)
def test_an_oversized_body_is_refused_without_waiting_for_the_rest(site, path):
    limit = 8 * MB if "batch" in path else 128 * 1024
    assert post(site, path, b" " * (limit + 4096), declared=4096 * MB) == (400, "too_large")


@pytest.mark.parametrize("path", POSTS)
@pytest.mark.parametrize("opening", [b"[", b'{"a":'])
def test_deep_nesting_is_refused(site, path, opening):
    assert post(site, path, opening * 20_000) == (400, "parse_error")


@pytest.mark.parametrize("item", [b"{}", b"[]", b"[[[[]]]]", b"0"])
def test_a_full_size_batch_of_tiny_items_is_refused_within_the_cap(site, item):
    items = b",".join([item] * (8 * MB // (len(item) + 1) - 10))
    assert post(site, "cancellations/batch", b'{"cancellations":[%s]}' % items)[0] == 400
    assert site.is_up()

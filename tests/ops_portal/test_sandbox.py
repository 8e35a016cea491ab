import json
import subprocess
import sys
import tomllib
from contextlib import closing
from http.client import HTTPConnection

from ops_portal.config import Config
from tests.site import ROOT, free_port


def test_an_integrator_can_run_the_sandbox_and_switch_faults():
    port = free_port()

    def call(method, path, body=None):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request(method, path, json.dumps(body))
            reply = connection.getresponse()
            return reply.status, json.load(reply)

    command = [sys.executable, ROOT / "manage.py", "sandbox", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sandbox:
        try:
            sandbox.stdout.readline()
            refund = {"payment_id": "p", "amount": 5, "currency": "TRY", "reference": "r"}
            assert call("POST", "/_sandbox/faults", {"service": "keyless", "stauts": 1})[0] == 400
            call(
                "POST", "/_sandbox/faults", {"service": "keyless", "effect": "done", "status": 502}
            )
            assert call("POST", "/keyless/refunds", refund)[0] == 502
            call("DELETE", "/_sandbox/faults")
            _, second = call("POST", "/keyless/refunds", refund)
            call("POST", f"/_sandbox/refunds/{second['id']}", {"status": "failed"})
            call("POST", "/_sandbox/refunds", refund | {"provider": "keyless", "amount": 1})
            _, record = call("GET", "/_sandbox/record")
        finally:
            sandbox.terminate()
        printed = Config(**tomllib.loads(sandbox.stdout.read()))
    held = [(each["amount"], each["status"]) for each in record["refunds"]]
    assert held == [(5, "succeeded"), (5, "failed"), (1, "succeeded")]
    assert printed.providers["keyless"].url == f"http://127.0.0.1:{port}/keyless"

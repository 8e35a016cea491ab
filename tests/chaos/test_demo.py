import os
import re
import signal
import socket
import subprocess
import sys

import pytest

from tests.site import ROOT, free_port


def test_the_demo_pays_nobody_twice_touches_nothing_real_and_stops_on_ctrl_c(tmp_path):
    port, real_home = free_port(), tmp_path / "real"
    env = os.environ | {
        "TMPDIR": str(tmp_path),
        "OPS_PORTAL_HOME": str(real_home),
        "OPS_PORTAL_CONFIG": str(real_home / "ops.toml"),
        "OPS_PORTAL_PROVIDERS__KEYED__URL": "not an address",
        "DATABASE_URL": f"sqlite:///{real_home}/ops.sqlite3",
    }
    command = [sys.executable, ROOT / "manage.py", "demo", "--port", str(port)]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            output = ""
            while "Still serving" not in output and (line := demo.stdout.readline()):
                output += line
            socket.create_connection(("127.0.0.1", port)).close()
        finally:
            demo.send_signal(signal.SIGINT)

    once, not_yet = map(int, re.search(r"once (\d+), paid twice 0, not yet (\d+)", output).groups())
    # Three need a person by design. Now and then another runs out of attempts.
    assert (once + not_yet, 3 <= not_yet <= 6) == (214, True)
    assert (demo.returncode, list(tmp_path.iterdir())) == (0, [])
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))

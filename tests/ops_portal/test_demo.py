import socket

import pytest
from django.core.management import CommandError

from ops_portal.management.commands import demo


def test_a_taken_port_stops_the_demo_only_if_it_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        monkeypatch.setattr(demo, "USUAL_PORT", taken)
        assert demo.choose_port(None) not in (0, taken)
        with pytest.raises(CommandError, match=str(taken)):
            demo.choose_port(taken)

"""The socket that `harness ui` listens on."""

import pytest

from harness.errors import UserError
from harness.tracking.web_ui import open_listener


def test_listener_defaults_to_a_free_port_and_refuses_a_port_in_use(monkeypatch):
    with open_listener(0) as first_listener:
        port = first_listener.getsockname()[1]
        monkeypatch.setattr("harness.tracking.web_ui.DEFAULT_PORT", port)
        with open_listener(None) as second_listener:
            assert second_listener.getsockname()[0] == "127.0.0.1"
            assert second_listener.getsockname()[1] != port
        with pytest.raises(UserError, match=f"port {port}: Address already in use"):
            open_listener(port)

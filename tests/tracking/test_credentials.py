"""A password in `--tracking-uri` goes to its server, and is never stored or printed."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from urllib3.util import parse_url

from harness.errors import UserError
from harness.tracking.backends import open_store
from harness.tracking.manifest import Manifest
from harness.tracking.uris import normalize_tracking_uri, strip_credentials
from tests.support.helpers import build_test_plan

PASSWORDS = [f"left{text}right" for text in [*"/#?@:\\[] %é", "://", "/@", "%2F"]]


@pytest.fixture
def server():
    """Provide the address of a server that answers 401, and the credentials that it receives."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            encoded = self.headers["Authorization"].removeprefix("Basic ")
            received.append(base64.b64decode(encoded).decode("latin-1"))
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        threading.Thread(target=http_server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{http_server.server_port}", received
        http_server.shutdown()


@pytest.mark.parametrize("password", ["secret", *PASSWORDS])
def test_password_is_not_stored(tmp_path, password):
    plan = build_test_plan(tmp_path, corpora="sample-dutch")
    manifest = Manifest.from_plan(plan, "cpu", f"https://me:{password}@127.0.0.1:8/runs")
    assert manifest.tracking_uri == "https://127.0.0.1:8/runs"


@pytest.mark.parametrize("password", PASSWORDS)
def test_password_reaches_the_server_and_no_error_message(tmp_path, server, password):
    address, received = server
    store = open_store(f"http://me:{password}@{address}", tmp_path)
    expected = f"store http://{address}: .*401"
    with pytest.raises(UserError, match=expected) as raised, store.wrap_errors("open"):
        store.list_runs("study")
    assert received == [f"me:{unquote(password)}"]
    assert "left" not in str(raised.value)
    assert "right" not in str(raised.value)


@pytest.mark.parametrize(
    "uri",
    [
        "http://me:4711/right@127.0.0.1",
        "http://me:#right@127.0.0.1",
        "http://me:left@4711/right@127.0.0.1",
        "http://me:left@127.0.0.1/user/a@right",
        "http://[::1]:4711/left@right",
        "http://me:left\N{EURO SIGN}right@127.0.0.1",
        "http://me:left/right",
        "http://me:left@",
        "postgresql://me:left/right@127.0.0.1",
    ],
)
def test_ambiguous_or_invalid_uri_is_refused_without_echo(uri):
    with pytest.raises(UserError, match=r"^--tracking-uri") as raised:
        normalize_tracking_uri(uri)
    assert not any(part in str(raised.value) for part in ("left", "right", "4711", "€"))
    assert raised.value.__context__ is None


@given(st.text("a1/#?@:\\[]% \n", max_size=8))
@example("%a1")  # an escape that is not UTF-8
def test_parsers_find_the_intended_host_for_any_password(password):
    uri = f"https://me:{password}@127.0.0.1:8/runs"
    assert strip_credentials(f"cannot reach {uri}") == "cannot reach https://127.0.0.1:8/runs"
    try:
        normalized = normalize_tracking_uri(uri)
    except UserError:
        assert set(password) & set("/#?") or "\N{REPLACEMENT CHARACTER}" in unquote(password)
    else:
        assert urlsplit(normalized).hostname == parse_url(normalized).host == "127.0.0.1"
        assert unquote(urlsplit(normalized).password) == unquote(password)


@pytest.mark.parametrize("uri", ["sqlite:////a:b@c/d@e.db", "https://localhost/user/a@b.org/proxy"])
def test_at_sign_in_a_path_is_kept(uri):
    assert strip_credentials(normalize_tracking_uri(uri)) == uri

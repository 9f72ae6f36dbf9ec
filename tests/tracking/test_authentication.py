"""The token check of `harness ui`. tests/system/test_ui.py runs it in a browser."""

import asyncio

import pytest
from starlette.datastructures import Headers
from starlette.responses import Response

from harness.tracking.authentication import require_token


def send_request(query="", cookie="", host="127.0.0.1:5000", scope_type="http"):
    """Return the status and headers of the response."""
    headers = Headers({"host": host, "cookie": cookie}).raw
    scope = {"type": scope_type, "path": "/", "query_string": query.encode(), "headers": headers}
    if scope_type == "http":
        scope["method"] = "GET"
    messages = []

    async def send(message):
        messages.append(message)

    asyncio.run(require_token(Response(), "secret")(scope, None, send))
    return messages[0]["status"], Headers(raw=messages[0]["headers"])


def test_token_sets_a_cookie_for_its_port():
    status, headers = send_request("token=secret")
    cookie, *attributes = headers["set-cookie"].split("; ")
    assert (status, headers["location"]) == (303, "./")
    assert {"HttpOnly", "SameSite=lax"} <= set(attributes)
    assert send_request(cookie=f'other={{"a": 1}}; {cookie}')[0] == 200
    assert send_request(cookie=cookie[:-1])[0] == 401
    _, other_headers = send_request("token=secret", host="127.0.0.1:5001")
    assert other_headers["set-cookie"].split("=")[0] != cookie.split("=")[0]


@pytest.mark.parametrize("scope_type", ["http", "websocket"])
@pytest.mark.parametrize("query", ["", "token=", "token=secre", "token=%C5%91%FF"])
def test_request_without_the_token_gets_401(query, scope_type):
    status, headers = send_request(query, scope_type=scope_type)
    assert status == 401
    assert "set-cookie" not in headers

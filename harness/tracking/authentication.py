"""Token authentication for `harness ui`, whose port every local user can connect to."""

import secrets
from urllib.parse import quote

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def require_token(app: ASGIApp, token: str) -> ASGIApp:
    """Wrap `app`: `GET /?token=TOKEN` sets a cookie, and any request without it gets 401."""

    def is_valid_token(value: str) -> bool:
        return secrets.compare_digest(value.encode(), token.encode())

    async def authenticate_request(scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        # Browsers share cookies between the ports of a host. The Host header has the port that the
        # browser uses, which behind an SSH tunnel is not the server's.
        cookie_name = "harness-" + quote(request.headers.get("host", ""), safe="")
        is_login = (scope.get("method"), scope["path"]) == ("GET", "/")
        handler: ASGIApp
        if is_login and is_valid_token(request.query_params.get("token", "")):
            handler = redirect = RedirectResponse("./", 303)  # the browser keeps the fragment
            # With "strict", a link that is clicked on another site's page would end in 401.
            redirect.set_cookie(cookie_name, token, httponly=True, samesite="lax")
        elif is_valid_token(request.cookies.get(cookie_name, "")):
            handler = app
        else:
            handler = PlainTextResponse("Unauthorized: open a link printed by `harness ui`.", 401)
        await handler(scope, receive, send)

    return authenticate_request

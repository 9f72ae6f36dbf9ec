"""Describe why a download failed.

The connection and URL errors of `requests` can quote the proxy URL with its password, so their
messages are never included.
"""

import re
import ssl
from collections.abc import Iterator
from http import HTTPStatus

from requests import exceptions

PROXY_ADVICE = "check HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
TUNNEL_STATUS = re.compile(r"Tunnel connection failed: (\d{3})")


def describe_error(error: Exception) -> str:
    if isinstance(error, exceptions.HTTPError) and error.response is not None:
        if (status := error.response.status_code) == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            return _describe_proxy_status(status)
        return f"the server answers {status}"
    if isinstance(error, exceptions.ProxyError):
        return _describe_proxy_error(error)
    if isinstance(error, exceptions.SSLError):
        return _describe_tls_error(error) or "the TLS connection failed"
    if isinstance(error, exceptions.ConnectionError | exceptions.Timeout):
        return "the server does not answer"
    if isinstance(error, exceptions.ChunkedEncodingError):
        return "the connection was cut"
    if isinstance(error, ValueError):  # the base class of every URL parsing error
        return (
            f"the proxy URL or HARNESS_BASE_URL is invalid or unsupported ({type(error).__name__});"
            f" {PROXY_ADVICE}, and percent-encode special characters in a password"
        )
    return " ".join(str(error).split())


def _describe_proxy_error(error: Exception) -> str:
    *_, root_cause = _iterate_causes(error)
    if match := TUNNEL_STATUS.match(str(root_cause)):
        return _describe_proxy_status(int(match[1]))
    reason = _describe_tls_error(error) or getattr(root_cause, "strerror", None)
    return f"cannot connect to the proxy: {reason or type(root_cause).__name__}; {PROXY_ADVICE}"


def _describe_proxy_status(status: int) -> str:
    unauthenticated = status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED
    detail = " (authentication required)" if unauthenticated else ""
    return f"the proxy answers {status}{detail}; {PROXY_ADVICE}"


def _describe_tls_error(error: Exception) -> str | None:
    for cause in _iterate_causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return (
                f"TLS certificate verification failed: {cause.verify_message.rstrip('.')}; to trust"
                " another certificate authority, set REQUESTS_CA_BUNDLE to its PEM file"
            )
        if isinstance(cause, ssl.SSLError):
            return f"the TLS connection failed: {cause.reason or type(cause).__name__}"
    return None


def _iterate_causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield `error` and the exceptions that it wraps, outermost first."""
    while error:
        yield error
        wrapped = (argument for argument in error.args if isinstance(argument, BaseException))
        error = next(wrapped, None) or error.__cause__ or error.__context__

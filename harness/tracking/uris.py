"""Validate and normalize `--tracking-uri`, and remove credentials from text."""

import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from harness.errors import UserError
from harness.paths import resolve_output_path

SQLITE_PREFIX = "sqlite:///"
# A password can contain any character, so after a colon the match extends to the last @.
CREDENTIALS = re.compile(r"(?<=://)(?!/)(.*:.*|[^/]*)@", re.DOTALL)
# Matches credentials that can also be read as HOST/PATH or as USER:PASSWORD@HOST/PATH.
AMBIGUOUS_CREDENTIALS = re.compile(r"(\[.*\]|[^:]*)(:\d*)?[/?#]|.*@.*[/?#]", re.DOTALL)


def normalize_tracking_uri(uri: str) -> str:
    """Validate `uri`, and return it in a form that is independent of the working directory."""
    if uri.startswith(SQLITE_PREFIX):
        path = resolve_output_path(Path(uri.removeprefix(SQLITE_PREFIX)).expanduser())
        return SQLITE_PREFIX + str(path.resolve())
    if uri.startswith(("http://", "https://")):
        return _normalize_server_uri(uri)
    raise UserError("--tracking-uri: expected sqlite:///FILE, or a tracking server's http(s)://")


def strip_credentials(text: str) -> str:
    return CREDENTIALS.sub("", text)


def _normalize_server_uri(uri: str) -> str:
    """Percent-encode the credentials, so that every URL parser finds the same host.

    No error quotes `uri`: where it is malformed, any part of it can be the password.
    """
    if match := CREDENTIALS.match(uri, uri.index("://") + 3):
        if AMBIGUOUS_CREDENTIALS.match(match[1]):
            raise UserError(
                "--tracking-uri: the host is ambiguous; percent-encode the password and any @ in"
                " the path (/ as %2F, ? as %3F, # as %23, @ as %40)"
            )
        parts = [unquote(part) for part in match[1].split(":", 1)]
        if any(ord(character) > 0xFF for character in "".join(parts)):  # requests cannot send it
            raise UserError(
                "--tracking-uri: the credentials contain a character outside Latin-1, or a % that"
                " is not written as %25; set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
                " instead"
            )
        credentials = ":".join(quote(part, safe="") for part in parts)
        uri = uri[: match.start(1)] + credentials + uri[match.end(1) :]
    if not _has_valid_host_and_port(uri):
        raise UserError(
            "--tracking-uri: invalid host or port; expected http(s)://[USER:PASSWORD@]HOST[:PORT]"
        )
    return uri


def _has_valid_host_and_port(uri: str) -> bool:
    try:
        parts = urlsplit(uri)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False

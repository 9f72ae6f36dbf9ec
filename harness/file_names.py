"""Detect names that the locale's file system encoding cannot represent."""

import os
import sys

from harness.errors import UserError


def describe_encoding_error(text: str) -> str:
    encoding = sys.getfilesystemencoding()
    if encoding == "utf-8":
        return f"{text!a} is not valid UTF-8"
    return (
        f"{text!a} has characters that the locale's encoding ({encoding}) cannot represent;"
        " set PYTHONUTF8=1, or use a UTF-8 locale such as LC_ALL=C.UTF-8"
    )


def is_encodable(path: str | os.PathLike[str]) -> bool:
    """Return whether `path` can be encoded. If not, `Path.exists` reports it as missing."""
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        return False
    return True


def check_decoded(argument: str) -> str:
    # Python decodes each byte that is invalid in the locale's encoding to a surrogate.
    if any("\udc80" <= character <= "\udcff" for character in argument):
        raise UserError(describe_encoding_error(argument))
    return argument


def check_encodable(path: str) -> str:
    if not is_encodable(path):
        raise UserError(describe_encoding_error(path))
    return path

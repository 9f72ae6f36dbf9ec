"""Decide which exceptions the input caused, and print those without a traceback."""

import logging
import sys
from collections.abc import Iterable

from harness.cli.terminal import error_console
from harness.errors import UserError

logger = logging.getLogger(__name__)

JOB_FAILURE_STATUS = 1
USER_ERROR_STATUS = 2


def convert_to_user_error(error: BaseException) -> UserError | None:
    """Return None unless the input, a user's code or the environment caused `error`."""
    if isinstance(error, UserError):
        logger.debug("the command failed", exc_info=error if error.__cause__ else None)
        return UserError(*error.mistakes)  # without the subclass, which the API need not import
    message = str(error) if isinstance(error, OSError) else _describe_indirect_error(error)
    if message is None:
        return None
    logger.debug("the command failed", exc_info=error)
    return UserError(message)


def print_errors(messages: Iterable[str]) -> None:
    for message in messages:
        error_console.print(f"error: {message}", style="red", soft_wrap=True)


def _describe_indirect_error(error: BaseException) -> str | None:
    """Return a message if a user's code or the locale caused `error`."""
    # Without this module no user code has run, and the import is slow.
    if "harness.plugins.class_reference" in sys.modules:
        from harness.plugins.user_errors import describe_user_error, get_user_frames

        if get_user_frames(error):
            return describe_user_error(error)
    if isinstance(error, UnicodeEncodeError):
        from harness.file_names import describe_encoding_error

        # Surrogates stand for the bytes of an argument or file name that could not be decoded.
        if error.encoding == sys.getfilesystemencoding() or "surrogates" in error.reason:
            return describe_encoding_error(error.object)
    return None

"""Describe an exception from user-defined code, without the stack frames of `harness`."""

import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import FrameType

from harness.errors import UserError
from harness.plugins.class_reference import PACKAGE_PREFIX, ClassReference


@contextmanager
def wrap_plugin_errors(reference: ClassReference) -> Iterator[None]:
    """Convert any exception into a `UserError` that names the class and its innermost line."""
    try:
        yield
    except UserError:
        raise
    except (Exception, SystemExit) as error:
        raise UserError(describe_user_error(error, [reference.name])) from error


def get_user_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    """Return the user-defined frames of `error`, outermost first, with their line numbers."""
    frames = traceback.walk_tb(error.__traceback__)
    return [
        (frame, line)
        for frame, line in frames
        if frame.f_code.co_filename.startswith(PACKAGE_PREFIX)
    ]


def describe_user_error(error: BaseException, class_names: Collection[str] = ()) -> str:
    """Format the class, innermost line and cause of `error`. `class_names` are those in use."""
    frames = get_user_frames(error)
    instances = [frame.f_locals["self"] for frame, _ in frames if "self" in frame.f_locals]
    on_stack = [type(instance).__name__ for instance in instances]
    names = [name for name in on_stack if name in class_names][-1:] or class_names or on_stack[:1]
    location = ""
    if frames:
        frame, line = frames[-1]
        location = f"{frame.f_code.co_filename.partition('/')[2]}, line {line}"
    cause = f"{type(error).__name__}: {error}"
    if isinstance(error, SystemExit):
        cause = f"SystemExit: it called sys.exit({error.code!r})"
    return ": ".join(filter(None, [" or ".join(names), location, cause]))

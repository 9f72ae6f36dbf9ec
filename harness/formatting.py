"""Text formatting for messages and captions."""


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def get_last_line(error: str) -> str:
    """Return the last line of the traceback `error`, which names the exception."""
    return error.strip().rpartition("\n")[2]

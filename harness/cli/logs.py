"""Write the package's log records to standard error."""

import logging

from harness.cli.terminal import error_console


class ConsoleHandler(logging.Handler):
    """Prints through the Rich console, so that a record does not overwrite a progress display."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix, style = "", ""
        if record.levelno >= logging.WARNING:
            prefix = "note: "
        elif record.levelno < logging.INFO:
            prefix, style = f"[{record.relativeCreated / 1000:.2f} s] {record.name}: ", "dim"
        error_console.print(prefix + self.format(record), style=style, soft_wrap=True)


def configure_logging(verbose: bool) -> None:
    """Show records from level INFO up, or from DEBUG up if `verbose`."""
    logger = logging.getLogger("harness")
    logger.handlers = [ConsoleHandler()]
    logger.propagate = False  # a library that configures the root logger would print them twice
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)

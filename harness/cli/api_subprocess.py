"""The subprocess of `harness.run`, which prints what `harness run-grid` prints.

Its argument is the file descriptor of a `Connection`. It receives a `RunRequest` there, and
responds once, with the output directory or with the exception for `harness.run` to raise.
"""

import os
import signal
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import override

from harness.cli.error_reporting import convert_to_user_error, print_errors
from harness.cli.logs import configure_logging
from harness.cli.observers import RunPrinter, format_job_failures
from harness.cli.terminal import error_console
from harness.errors import UserError
from harness.workflows.request import RunRequest

type Response = Path | UserError | RuntimeError


class RespondingPrinter(RunPrinter):
    """Also sends the error if the watchdog thread exits the process."""

    def __init__(self, connection: Connection[Response, RunRequest]) -> None:
        self._connection = connection

    @override
    def report_fatal_error(self, message: str) -> None:
        send_response(self._connection, UserError(message))
        super().report_fatal_error(message)


def handle_request(request: RunRequest, printer: RunPrinter) -> Response:
    try:
        from harness.workflows.run_study import run_study  # a failed import needs a response too

        result = run_study(request, printer)
    except (Exception, SystemExit) as error:
        if user_error := convert_to_user_error(error):
            print_errors(user_error.mistakes)
            return user_error
        traceback.print_exception(error)
        return RuntimeError(f"{type(error).__name__}: {error}")
    if result.failed_job_count:
        message = format_job_failures(result)
        error_console.print(message, style="red")
        return RuntimeError(message)
    return result.output_directory


def send_response(connection: Connection[Response, RunRequest], response: Response) -> None:
    with suppress(OSError):  # the caller has exited
        connection.send(response)


def main() -> None:
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)  # or the caller would wait for Ray's processes too
    configure_logging(verbose=False)
    try:
        with Connection(descriptor) as connection:
            response = handle_request(connection.recv(), RespondingPrinter(connection))
            send_response(connection, response)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()

"""The Typer application, which registers each module of `commands` as a subcommand."""

import io
import pkgutil
import sys
from typing import Annotated

import typer

from harness.cli import commands
from harness.cli.error_reporting import USER_ERROR_STATUS, convert_to_user_error, print_errors
from harness.cli.terminal import console


def print_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        console.print(f"harness {version('harness')}")
        raise typer.Exit


app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(commands.__path__):
    command = pkgutil.resolve_name(f"{commands.__name__}.{module.name}:run_command")
    app.command(module.name.replace("_", "-"))(command)


@app.callback()
def parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Benchmark sequence labellers over languages, tasks, sizes, methods and seeds."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that is not UTF-8
    try:
        app(prog_name="harness")
    except (Exception, SystemExit) as error:
        if not (user_error := convert_to_user_error(error)):
            raise
        print_errors(user_error.mistakes)
        sys.exit(USER_ERROR_STATUS)

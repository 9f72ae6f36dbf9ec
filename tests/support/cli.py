"""Run commands in the test process."""

from typer.testing import CliRunner

from harness.cli.app import app

TWO_EPOCHS = "--set", "settings.epochs=2"


def capture_stdout(*arguments, stdin=None):
    """Return the exact standard output of a command that succeeds. A `UserError` propagates."""
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout_bytes.decode()

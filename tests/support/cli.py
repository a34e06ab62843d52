"""Calls a command in this process, where its UsageError can be caught."""

from typer.testing import CliRunner

from ablate.cli import app


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result

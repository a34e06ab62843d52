"""The `ablate` command. Each command imports what it needs when it runs, so that --help is instant."""

import gc
import sys

import typer

from ablate.cli import (
    audit,
    card,
    compare,
    export,
    lineage,
    options,
    plan,
    publish,
    report,
    run,
    score,
    serve,
    ui,
)
from ablate.errors import UsageError

app = typer.Typer(
    help="How much of an agent's score is the model, and how much is the memory policy around it?",
    epilog="Example: ablate run",
    no_args_is_help=True,
    rich_markup_mode=None,
    # Tracebacks with local variables could show keys and reasoning.
    pretty_exceptions_enable=False,
)
for command in (
    run.run,
    plan.plan,
    report.report,
    card.card,
    score.score,
    compare.compare,
    export.export,
    publish.publish,
    lineage.lineage,
    ui.ui,
    audit.audit,
    serve.serve,
):
    app.command()(command)
app.command("list")(options.options)


def main() -> None:
    # The SDKs and MLflow make many lasting objects as they load, which the default sweeps again and again.
    gc.set_threshold(50_000)
    try:
        app()
    except UsageError as error:
        print(f"ablate: {error}", file=sys.stderr)
        sys.exit(2)

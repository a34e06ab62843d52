"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ablate.cli.completion import complete_override

Overrides = Annotated[
    list[str] | None,
    typer.Argument(
        help="Hydra overrides: key=value fixes a setting and key=a,b sweeps it.",
        show_default=False,
        autocompletion=complete_override,
    ),
]
ExperimentFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="An experiment's folder.", show_default=False)
]

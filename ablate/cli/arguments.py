"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Overrides = Annotated[
    list[str] | None,
    typer.Argument(
        help="Hydra overrides: key=value fixes a setting and key=a,b sweeps it.", show_default=False
    ),
]
ExperimentFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="An experiment's folder.", show_default=False)
]

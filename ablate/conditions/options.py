"""The base of every bundled arm: its YAML keys, validated."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1, strict=True)]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

"""What every spec is built from."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

# Strict, so that `true` is not taken for 1.
Count = Annotated[int, Field(gt=0, strict=True)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]
Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

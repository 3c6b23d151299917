"""What all groups of settings share."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Frozen and strict about names. docs/reference.md lists every field with its default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

"""The coordinates of one result in a study's grid."""

from dataclasses import dataclass, fields
from typing import Any, Literal

Size = int | Literal["all"]


@dataclass(frozen=True)
class Cell:
    """One combination of a grid's axes. The fields with defaults apply to some studies only."""

    corpus: str
    language: str
    task: str
    model: str
    method: str
    size: Size
    seed: int
    fold: int = 0  # from 1, under cross-validation
    variant: str = ""  # distinguishes runs of one method, such as those with other sources
    ways: int = 0  # of a few-shot cell, whose `size` is its shot count
    source_size: int = 0  # sentence count of the source whose size the study varies

    @property
    def label(self) -> str:
        """The method with its variant, as the tables display it."""
        return f"{self.method} ({self.variant})" if self.variant else self.method

    def get_axes(self) -> dict[str, Any]:
        """Return the fields of `Cell` by name, without those that a subclass adds."""
        return {axis: getattr(self, axis) for axis in CELL_AXES}

    def __str__(self) -> str:
        parts = [self.corpus, self.task, self.model, self.label, f"N={self.size} seed={self.seed}"]
        if self.ways:
            parts.append(f"ways={self.ways}")
        if self.fold:
            parts.append(f"fold={self.fold}")
        return " ".join(filter(None, parts))


# These names are stored in plan.json, tuned.yaml, MLflow parameters and cells.csv.
CELL_AXES = tuple(field.name for field in fields(Cell))


class CellSkipped(Exception):
    """No job can be planned for a cell. The message is `reason` or `reason: details`."""

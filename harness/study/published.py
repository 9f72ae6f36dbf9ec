"""The schema of published scores, which a study's tables show beside its results."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from harness.errors import format_unknown_name_error
from harness.jobs.cell import Size
from harness.study.fields import NOT_EMPTY, SCALAR_OR_LIST, StrictModel, require_count_or_all

NUMBER_PATTERN = r"\d{1,3}(?:\.\d+)?"
SCORE_PATTERN = re.compile(
    rf"(?P<value>[+-]?{NUMBER_PATTERN})(?P<star>\*)?(?: *(?:±|\+-) *(?P<sd>{NUMBER_PATTERN}))?"
)


def _check_score(text: str) -> str:
    if not SCORE_PATTERN.fullmatch(text):
        raise ValueError(f"expected a score such as 66.31, +9.56* or 73.5 ± 2.1, not '{text}'")
    return text


class _PublishedModel(StrictModel):
    """Suggests the nearest of its fields for an unknown key."""

    @model_validator(mode="before")
    @classmethod
    def check_keys(cls, raw: Any) -> Any:
        for key in raw if isinstance(raw, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(format_unknown_name_error("key", key, cls.model_fields))
        return raw


class PublishedRow(_PublishedModel):
    size: Annotated[Size, require_count_or_all(1)] = "all"
    ways: Annotated[int, Field(ge=0)] = 0
    language: str = ""  # empty if the scores are averages
    languages: Annotated[int, Field(ge=1)] | None = None  # overrides the table's
    scores: Annotated[
        dict[str, Annotated[str, AfterValidator(_check_score)]], NOT_EMPTY
    ]  # by method


class Published(_PublishedModel):
    """A table of a paper, or its part for one task and model."""

    source: str
    task: str
    model: str = "hier-bilstm"
    languages: Annotated[int, Field(ge=1)] | None = None  # the number in its averages
    baseline: str = ""  # if set, the other methods' scores are differences from this method's
    rows: Annotated[list[PublishedRow], NOT_EMPTY, SCALAR_OR_LIST]

    @model_validator(mode="after")
    def check_rows(self) -> Self:
        for row in self.rows:
            if not (row.language or row.languages or self.languages):
                raise ValueError("give the number of `languages` that its averages cover")
            if self.baseline and self.baseline not in row.scores:
                raise ValueError(f"each row needs a score for the baseline '{self.baseline}'")
        return self

    def iterate_scores(self) -> Iterator[dict[str, Any]]:
        """Yield the `plan.json` entry of each score."""
        for row in self.rows:
            matches = {
                method: match
                for method, text in row.scores.items()
                if (match := SCORE_PATTERN.match(text))
            }
            for method, match in matches.items():
                baseline = "" if method == self.baseline else self.baseline
                offset = float(matches[baseline]["value"]) if baseline else 0
                yield {
                    "source": self.source,
                    "task": self.task,
                    "model": self.model,
                    "method": method,
                    "size": str(row.size),
                    "ways": row.ways,
                    "language": row.language,
                    "languages": 1 if row.language else row.languages or self.languages,
                    "baseline": baseline,
                    "text": match["value"],  # with the paper's precision
                    "score": offset + float(match["value"]),
                    "sd": match["sd"] or "",
                    "star": bool(match["star"]),
                }

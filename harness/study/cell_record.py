"""The record of a cell, which the planner creates, `plan.json` stores and the tables read.

To break the tables down by a new axis, add a field with a default to `CellRecord`, set it in
`PlannedCell.build_record`, and list it in `BREAKDOWNS`. It then appears in `plan.json` and
`cells.csv`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

from harness.evaluation.majority import FLOOR_MODEL
from harness.evaluation.metrics import ACCURACY, METRICS, SPAN_F1
from harness.evaluation.scoring import (
    FLOOR,
    SCORE,
    SPAN_SCORE_NAMES,
    UNLABELLED_WORDS,
    UNSEEN_F1,
    UNSEEN_SPANS,
)
from harness.jobs.cell import CELL_AXES, Cell

# The format of `plan.json`. A field that is not in STORED_KEYS is stored under its name.
STORED_KEYS = {"job_id": "job", "initialization_job_id": "start"}
LABEL_KEY = "label"
SPANS_KEY = "spans"


@dataclass(frozen=True, kw_only=True)
class CellRecord(Cell):
    """A planned cell and, once its job has finished, its results. It contains no path."""

    job_id: str = ""
    family: str = ""  # the language family, with its branch after a slash
    primary_metric: str = ACCURACY.name
    tuned: bool = False  # whether a hyperparameter search chose some of its settings
    train_sentences: int = 0
    dev_sentences: int = 0
    sources: str = ""  # the languages that its initialization was meta-trained on
    initialization_job_id: str = ""
    demonstration: bool = False  # whether its corpus is an embedded sample
    split: str = ""  # how its corpus is divided
    test_share: float = 0  # the fraction of the corpus's sentences in the test split
    # The fractions of the test set that also occur in the training and dev data of its job.
    test_in_train: float = 0
    test_in_dev: float = 0  # NaN if unknown
    test_set: str = ""  # the content hash of the test set's text
    test_layout: Mapping[str, Any] = field(default_factory=dict, hash=False)

    # The results, which MLflow stores as the metrics and tags of the job's run.
    metrics: Mapping[str, float] = field(default_factory=dict, hash=False)
    environment: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def score(self) -> float:
        """The value of the primary metric, or NaN if the job has not finished."""
        return self.metrics.get(self.primary_metric, math.nan)

    @property
    def is_finished(self) -> bool:
        return not math.isnan(self.score)

    @property
    def fails_floor(self) -> bool:
        """Whether it does not beat `FLOOR_MODEL`. Runs of the first release have no floor."""
        metrics = self.metrics
        # In the tables of models, `method` has the model.
        is_floor = FLOOR_MODEL in (self.model, self.method)
        return FLOOR in metrics and metrics[SCORE] <= metrics[FLOOR] and not is_floor

    @property
    def pairing_key(self) -> tuple[str, int, int, str]:
        """The values that two cells must share to be paired in a significance test."""
        return self.corpus, self.seed, self.fold, self.test_set

    def with_results(self, metrics: Mapping[str, float], environment: Mapping[str, str]) -> Self:
        return replace(self, metrics=metrics, environment=environment)

    def to_dict(self) -> dict[str, Any]:
        """Return the cell's entry in `plan.json`, which has no results."""
        stored = {key: getattr(self, name) for name, key in _PLAN_KEYS.items()}
        stored[LABEL_KEY] = self.label
        stored[SPANS_KEY] = self.primary_metric == SPAN_F1.name
        if self.primary_metric in (ACCURACY.name, SPAN_F1.name):  # SPANS_KEY implies it
            del stored["primary_metric"]
        if math.isnan(self.test_in_dev):
            del stored["test_in_dev"]
        return stored

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Read an entry of `plan.json`. Unknown keys are ignored, and missing ones default."""
        values = {name: stored[key] for name, key in _PLAN_KEYS.items() if key in stored}
        values.setdefault("primary_metric", (SPAN_F1 if stored.get(SPANS_KEY) else ACCURACY).name)
        values.setdefault("test_in_dev", math.nan)
        return cls(**values)

    def to_csv_row(self) -> dict[str, Any]:
        """Return a superset of the cell's values for `CSV_COLUMNS`, by column."""
        primary = {"metric": self.primary_metric, SCORE: self.score}
        return {**self.environment, **self.metrics, **self.to_dict(), **primary}


@dataclass(frozen=True, kw_only=True)
class SkippedCell(Cell):
    """A cell that has no job, because its corpus lacks the data for it."""

    reason: str  # any details follow a colon

    def to_dict(self) -> dict[str, Any]:
        """Return the cell's entry in `plan.json`."""
        return self.get_axes() | {LABEL_KEY: self.label, "reason": self.reason}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{key: stored[key] for key in (*CELL_AXES, "reason") if key in stored})


class Breakdown(NamedTuple):
    """A set of tables with a row for each value of one field of `CellRecord`."""

    field: str
    name: str  # in titles, and in the file names `tables/by-NAME.*`
    single_language: bool = False  # whether a row has one language, and so counts cells instead


BREAKDOWNS = (
    Breakdown("language", "language", single_language=True),
    Breakdown("corpus", "treebank", single_language=True),
    Breakdown("family", "family"),
)


# The stored key of each field that `plan.json` has.
_PLAN_KEYS = {
    name: STORED_KEYS.get(name, name)
    for name in (record_field.name for record_field in fields(CellRecord))
    if name not in ("metrics", "environment")
}

_ORDERED_CSV_COLUMNS = [
    *("corpus", "language", "task", "model", "method", "size", "seed", "train_sentences"),
    *("correct", "words", "accuracy", "seconds", "train_words_per_second", "dev_sentences", "job"),
    *("f1", "fold", "variant", "ways", "source_size", "sources"),
    *("dev_accuracy", "epochs_trained", "split", "demonstration", "device", "hardware", "torch"),
    *("family", "unseen_words", "unseen_accuracy", "tuned", "test_hash", "code_hash"),
    *("metric", SCORE, FLOOR, *(name for name in SPAN_SCORE_NAMES if name != SPAN_F1.name)),
    *(UNSEEN_SPANS, UNSEEN_F1, UNLABELLED_WORDS, "dev_f1", "executor"),
]
_KEYS_NOT_IN_CSV = {
    *("primary_metric", "start", "test_share", "test_in_train", "test_in_dev"),
    *("test_set", "test_layout"),
}
# The columns of `cells.csv`. Any other stored field or metric follows the ordered columns.
CSV_COLUMNS = _ORDERED_CSV_COLUMNS + [
    key
    for key in (*_PLAN_KEYS.values(), *METRICS)
    if key not in {*_ORDERED_CSV_COLUMNS, *_KEYS_NOT_IN_CSV}
]

"""Group cell records and average their scores."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import attrgetter
from statistics import fmean
from typing import Any

from harness.study.cell_record import CellRecord

UNKNOWN_GROUP = "Unknown"


def group_by[Item](
    items: Iterable[Item], key: str | Callable[[Item], Hashable]
) -> dict[Any, list[Item]]:
    """Group `items` in order of first appearance.

    `key` is a function, or attribute names separated by spaces, such as "task size".
    """
    get_key = attrgetter(*key.split()) if isinstance(key, str) else key
    groups: dict[Any, list[Item]] = {}
    for item in items:
        groups.setdefault(get_key(item), []).append(item)
    return groups


def group_by_breakdown(records: Iterable[CellRecord], field: str) -> dict[Any, list[CellRecord]]:
    """Group `records` by the value of `field`. An empty string is grouped as `UNKNOWN_GROUP`."""
    return group_by(
        records, lambda record: UNKNOWN_GROUP if (value := getattr(record, field)) == "" else value
    )


def list_distinct(items: Iterable[Any], attribute: str) -> list[Any]:
    """Return the distinct values of `attribute` among `items`, in order of first appearance."""
    return list(dict.fromkeys(map(attrgetter(attribute), items)))


def count_distinct(items: Iterable[Any], attribute: str) -> int:
    return len(set(map(attrgetter(attribute), items)))


def filter_finished(records: Iterable[CellRecord]) -> list[CellRecord]:
    return [record for record in records if record.is_finished]


def compute_language_means(records: Iterable[CellRecord], metric_name: str = "") -> list[float]:
    """Return each language's mean over seeds and folds, and then over its corpora.

    `metric_name` defaults to the primary metric. A record that lacks the metric contributes NaN.
    """

    def compute_mean(corpus_records: list[CellRecord]) -> float:
        return fmean(
            [r.metrics.get(metric_name or r.primary_metric, math.nan) for r in corpus_records]
        )

    return [
        fmean(list(map(compute_mean, group_by(language_records, "corpus").values())))
        for language_records in group_by(records, "language").values()
    ]


def compute_macro_average(records: Iterable[CellRecord], metric_name: str = "") -> float:
    return fmean(compute_language_means(records, metric_name))


def compute_seed_deviation(records: Sequence[CellRecord]) -> float:
    """Return the standard deviation of the seeds' macro-averages.

    A seed that lacks a corpus or a fold is excluded, because it would only add noise.
    """
    complete_count = len(group_by(records, "corpus fold"))
    seeds = [group for group in group_by(records, "seed").values() if len(group) == complete_count]
    return compute_standard_deviation(list(map(compute_macro_average, seeds)))


def compute_standard_deviation(values: Sequence[float]) -> float:
    if len(values) < 2:
        return math.nan
    return math.dist(values, [fmean(values)] * len(values)) / math.sqrt(len(values) - 1)

"""Macro-average the cells of each method, and test its difference from its baseline."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from harness.analysis.aggregation import (
    compute_language_means,
    compute_macro_average,
    compute_seed_deviation,
    count_distinct,
    filter_finished,
    group_by,
    group_by_breakdown,
)
from harness.analysis.config import ReportConfig
from harness.analysis.significance import (
    CorpusDifference,
    FloatArray,
    TestResult,
    apply_holm_correction,
    combine_with_seed_test,
    compare_on_resampled_splits,
    compare_on_test_set,
    run_corpora_t_test,
    run_sign_flip_test,
)
from harness.evaluation.metrics import ACCURACY, UAS
from harness.evaluation.scoring import FLOOR, UNSEEN_ACCURACY, UNSEEN_F1
from harness.jobs.cell import Size
from harness.study.cell_record import CellRecord

MIN_SIGN_FLIP_LANGUAGES = 6  # with fewer, the sign-flip test cannot reach p < 0.05
# The keys of `CellRecord.metrics` whose macro-averages are fields of `SummaryRow`.
AVERAGED_METRICS = (UNSEEN_ACCURACY, "precision", "recall", "strict_f1", UNSEEN_F1, UAS.name, FLOOR)

# Given a job id and a metric name, returns the numerators and denominators, [2, sentences].
CountsGetter = Callable[[str, str], ArrayLike]


class RecordPair(NamedTuple):
    """A method's cell, and the cell of its baseline that has the same `pairing_key`."""

    method: CellRecord
    baseline: CellRecord


class SummaryRow(NamedTuple):
    """A method's macro-average and its comparison. docs/statistics.md describes the CSV columns."""

    task: str
    model: str
    size: Size
    method: str  # a cell label
    language_count: int
    score: float
    delta: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    p: float = math.nan
    p_holm: float = math.nan
    test: str = ""
    baseline: str = ""
    baseline_score: float = math.nan
    corpus_count: int = 0
    cell_count: int = 0
    is_complete: bool = True
    smallest_p_holm: float = math.nan
    ways: int = 0
    metric: str = ACCURACY.name
    seed_count: int = 0
    sd: float = math.nan
    unseen_accuracy: float = math.nan
    comparison_count: int = 0
    precision: float = math.nan
    recall: float = math.nan
    strict_f1: float = math.nan
    unseen_f1: float = math.nan
    uas: float = math.nan
    floor: float = math.nan
    floor_failure_count: int = 0  # of cells
    group: str = ""  # in a breakdown, the value of its field


class Summarizer:
    def __init__(
        self, records: Sequence[CellRecord], config: ReportConfig, get_counts: CountsGetter
    ) -> None:
        self._config, self._get_counts = config, get_counts
        self._conditions = group_by(filter_finished(records), "task model size ways").values()
        # Every breakdown needs the same differences. The keys are the `id`s of the records.
        self._differences: dict[tuple[tuple[int, int], ...], CorpusDifference] = {}

    def build_rows(self, group_field: str = "") -> list[SummaryRow]:
        """Average over all languages, or for each value of the record field `group_field`."""
        claim = "corpora" if group_field else self._config.claim
        rows = list[SummaryRow]()
        for records in self._conditions:
            groups = group_by_breakdown(records, group_field) if group_field else {"": records}
            for group, group_records in groups.items():
                rows += self._summarize_methods(group_records, claim, str(group))
        return _correct_p_values(rows)

    def _summarize_methods(
        self, records: list[CellRecord], claim: str, group: str
    ) -> Iterator[SummaryRow]:
        """Yield a row for each method that is a baseline or has none, and for each comparison."""
        by_label = {
            label: {record.pairing_key: record for record in method_records}
            for label, method_records in group_by(records, "label").items()
        }
        complete_count = len(set().union(*by_label.values()))
        comparisons = {}
        for method, baseline in self._config.comparisons:
            candidates, references = by_label.get(method, {}), by_label.get(baseline, {})
            if pairs := [
                RecordPair(r, references[key]) for key, r in candidates.items() if key in references
            ]:
                comparisons[method, baseline] = pairs

        only_compared = {method for method, _ in comparisons} - {name for _, name in comparisons}
        for label, by_key in by_label.items():
            if label not in only_compared:
                yield _summarize_records(list(by_key.values()), complete_count, group)
        for (_, baseline), pairs in comparisons.items():
            method_records, baseline_records = zip(*pairs, strict=True)
            baseline_means = compute_language_means(baseline_records)
            differences = np.subtract(compute_language_means(method_records), baseline_means)
            result = self._run_tests(pairs, differences, claim)
            yield _summarize_records(method_records, complete_count, group)._replace(
                baseline=baseline,
                baseline_score=fmean(baseline_means),
                delta=fmean(differences),
                test=result.test,
                p=result.p,
                ci_low=result.ci_low,
                ci_high=result.ci_high,
                smallest_p_holm=result.smallest_p,  # corrected later, along with p
            )

    def _run_tests(
        self, pairs: list[RecordPair], differences: FloatArray, claim: str
    ) -> TestResult:
        """Test `claim`, and also test over seeds if corpora share an initialization."""
        result = self._run_claim_test(pairs, differences, claim)
        initialized = (record for pair in pairs for record in pair if record.initialization_job_id)
        groups = group_by(initialized, "initialization_job_id").values()
        if all(count_distinct(group, "corpus") == 1 for group in groups):
            return result
        by_seed = [
            compute_macro_average(record for record, _ in seed_pairs)
            - compute_macro_average(reference for _, reference in seed_pairs)
            for seed_pairs in _group_pairs(pairs, "seed")
        ]
        return combine_with_seed_test(result, fmean(differences), np.array(by_seed))

    def _run_claim_test(
        self, pairs: list[RecordPair], differences: FloatArray, claim: str
    ) -> TestResult:
        has_enough_languages = len(differences) >= MIN_SIGN_FLIP_LANGUAGES
        if claim == "languages" or (claim == "auto" and has_enough_languages):
            return run_sign_flip_test(differences)
        return run_corpora_t_test(
            [
                list(map(self._get_difference, _group_pairs(language_pairs, "corpus")))
                for language_pairs in _group_pairs(pairs, "language")
            ]
        )

    def _get_difference(self, pairs: list[RecordPair]) -> CorpusDifference:
        key = tuple((id(record), id(reference)) for record, reference in pairs)
        if key not in self._differences:
            self._differences[key] = self._compute_difference(pairs)
        return self._differences[key]

    def _compute_difference(self, pairs: list[RecordPair]) -> CorpusDifference:
        """Estimate the difference on the one corpus of `pairs`."""
        if len(splits := _group_pairs(pairs, "test_set")) > 1:
            by_split = [fmean([a.score - b.score for a, b in split]) for split in splits]
            test_share = fmean([record.test_share for record, _ in pairs])
            return compare_on_resampled_splits(np.array(by_split), test_share)
        method_counts, baseline_counts = (
            np.array([self._get_counts(record.job_id, record.primary_metric) for record in side])
            for side in zip(*pairs, strict=True)
        )
        return compare_on_test_set(method_counts, baseline_counts)


def _group_pairs(pairs: list[RecordPair], field: str) -> list[list[RecordPair]]:
    return list(group_by(pairs, f"method.{field}").values())


def _summarize_records(
    records: Sequence[CellRecord], complete_count: int, group: str
) -> SummaryRow:
    """Summarize one method's `records`, which are complete if there are `complete_count`."""
    first = records[0]
    averages: dict[str, Any] = {
        name: compute_macro_average(records, name)
        for name in AVERAGED_METRICS
        if name in first.metrics
    }
    return SummaryRow(
        task=first.task,
        model=first.model,
        size=first.size,
        ways=first.ways,
        method=first.label,
        group=group,
        metric=first.primary_metric,
        score=compute_macro_average(records),
        sd=compute_seed_deviation(records),
        floor_failure_count=sum(record.fails_floor for record in records),
        language_count=count_distinct(records, "language"),
        corpus_count=count_distinct(records, "corpus"),
        seed_count=count_distinct(records, "seed"),
        cell_count=len(records),
        is_complete=len(records) == complete_count,
        **averages,
    )


def _correct_p_values(rows: list[SummaryRow]) -> list[SummaryRow]:
    """Apply Holm's correction over all the tests of a task and size, updating `rows`."""
    tested = [index for index, row in enumerate(rows) if not math.isnan(row.p)]
    for indices in group_by(tested, lambda i: (rows[i].task, rows[i].size, rows[i].ways)).values():
        p_values = apply_holm_correction(np.array([rows[i].p for i in indices]))
        lower_bounds = apply_holm_correction(np.array([rows[i].smallest_p_holm for i in indices]))
        for index, p_holm, lower_bound in zip(indices, p_values, lower_bounds, strict=True):
            rows[index] = rows[index]._replace(
                p_holm=p_holm, smallest_p_holm=lower_bound, comparison_count=len(indices)
            )
    return rows

"""Simulate tables with a known effect, and measure how often the tests find it significant.

python -m benchmarks.significance [TABLES]
"""

import itertools
import sys
from typing import NamedTuple

import numpy as np

from harness.analysis.config import Comparison, ReportConfig
from harness.analysis.significance import ALPHA
from harness.analysis.summary import Summarizer
from harness.evaluation.metrics import ACCURACY
from harness.study.cell_record import CellRecord

METHODS = ["baseline", "a", "b", "c"]
CORPUS_COUNTS = [1, 3, 1, 2, 1, 1, 1, 5, 1, 1]  # per language, repeated cyclically
SENTENCE_COUNT = 100
LANGUAGE_SD, SENTENCE_SD = 1.5, 6  # of a method's random effects, in points


class Scenario(NamedTuple):
    language_count: int
    claim: str
    seed_count: int = 3
    seed_sd: float = 1.0  # each corpus multiplies it by 0.5 to 2
    group_field: str = ""
    initialization_sd: float = 0  # of an initialization that all corpora share


class Rates(NamedTuple):
    starred_tables: float  # tables with any significant entry
    starred_entries: float
    coverage: float  # intervals that contain the true difference


def simulate_table(scenario, effect, rng):
    """Return the compared rows of one table, in which each method is `effect` points better."""
    language_effects = rng.normal(0, LANGUAGE_SD, (scenario.language_count, len(METHODS)))
    if scenario.group_field:  # `effect` is exact in each language
        language_effects *= 0
    elif scenario.claim == "corpora":  # `effect` is exact for the mean of these languages
        language_effects -= language_effects.mean(axis=0)

    seed_shape = len(METHODS), scenario.seed_count, 1
    initialization_effects = np.zeros(seed_shape)
    if scenario.initialization_sd:
        initialization_effects = rng.normal(0, scenario.initialization_sd, seed_shape)

    records, counts = [], {}
    method_effects = effect * (np.arange(len(METHODS)) > 0)
    corpus_counts = itertools.islice(itertools.cycle(CORPUS_COUNTS), scenario.language_count)
    for language, corpus_count in enumerate(corpus_counts):
        for corpus in (f"{language}-{index}" for index in range(corpus_count)):
            word_counts = rng.integers(3, 30, SENTENCE_COUNT)
            means = rng.uniform(45, 60) + language_effects[language] + method_effects
            seed_sd = scenario.seed_sd * rng.uniform(0.5, 2)
            percentages = (  # [methods, seeds, sentences]
                means[:, None, None]
                + initialization_effects
                + rng.normal(0, seed_sd, seed_shape)
                + rng.normal(0, SENTENCE_SD, (len(METHODS), 1, SENTENCE_COUNT))
            )
            correct = rng.binomial(word_counts, (percentages / 100).clip(0, 1))
            for (index, seed), total in np.ndenumerate(correct.sum(axis=2)):
                record = CellRecord(
                    corpus=corpus,
                    language=str(language),
                    task="",
                    model="",
                    method=METHODS[index],
                    size="all",
                    seed=seed,
                    job_id=f"{corpus} {index} {seed}",
                    initialization_job_id=f"{index} {seed}" if scenario.initialization_sd else "",
                    metrics={ACCURACY.name: 100 * total / word_counts.sum()},
                )
                records.append(record)
                counts[record.job_id] = correct[index, seed], word_counts

    comparisons = [Comparison(method, "baseline") for method in METHODS[1:]]
    config = ReportConfig(METHODS, comparisons, scenario.claim)
    summarizer = Summarizer(records, config, lambda job_id, _: counts[job_id])
    return [row for row in summarizer.build_rows(scenario.group_field) if row.baseline]


def estimate_rates(scenario, effect, table_count):
    rng = np.random.default_rng(0)
    tables = [simulate_table(scenario, effect, rng) for _ in range(table_count)]
    starred = np.array([[row.p_holm <= ALPHA for row in rows] for rows in tables])
    covered = [row.ci_low <= effect <= row.ci_high for rows in tables for row in rows]
    return Rates(starred.any(axis=1).mean(), starred.mean(), np.mean(covered))


def main():
    table_count = int(sys.argv[1]) if sys.argv[1:] else 2000
    for scenario, effect in [
        (Scenario(1, "corpora"), 10),
        (Scenario(1, "corpora", seed_count=5), 6),
        (Scenario(1, "corpora", seed_count=2, seed_sd=5), 20),
        (Scenario(4, "corpora"), 4),
        (Scenario(4, "corpora", seed_count=1), 10),
        (Scenario(4, "corpora", group_field="language"), 10),
        (Scenario(4, "corpora", seed_count=5, initialization_sd=2), 6),
        (Scenario(8, "languages", seed_count=5, initialization_sd=1), 4),
        (Scenario(41, "corpora"), 1.5),
        (Scenario(41, "languages"), 1.5),
    ]:
        null = estimate_rates(scenario, 0, table_count)
        alternative = estimate_rates(scenario, effect, table_count // 5)
        print(
            f"{scenario}: {null.starred_tables:.1%} of null tables starred,"
            f" {null.coverage:.1%} covered; {effect} points found in"
            f" {alternative.starred_entries:.0%}, {alternative.coverage:.1%} covered",
            flush=True,
        )


if __name__ == "__main__":
    main()

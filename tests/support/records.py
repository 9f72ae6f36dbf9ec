"""Cell records with synthetic scores, and reports on them."""

import itertools
from dataclasses import replace

import numpy as np

from harness.analysis.aggregation import list_distinct
from harness.analysis.config import PublishedScore, ReportConfig, build_default_comparisons
from harness.analysis.study_report import Report
from harness.datasets.catalogue import STUDIES_DIRECTORY
from harness.methods.built_in import CONTROLS
from harness.study.cell_record import CellRecord
from harness.study.published import Published
from harness.yaml_text import read_yaml

DEFAULT_FIELDS = {"task": "deprel", "model": "m", "size": 100, "split": "official", "family": "F"}


def build_record(language, label, score, seed=1, corpus=None, **fields):
    """Return a record whose primary metric is `score`, or an unfinished one if that is None."""
    method, _, variant = label.partition(" (")
    record = CellRecord(
        corpus=corpus or f"UD_{language}",
        language=language,
        method=method,
        variant=variant.removesuffix(")"),
        seed=seed,
        **DEFAULT_FIELDS | fields,
    )
    return record if score is None else replace(record, metrics={record.primary_metric: score})


def build_record_grid(languages, gains, seeds=(1,), **fields):
    """Return a record for each language, label of `gains` and seed.

    `languages` is a list or a count. A gain grows slightly with the language's index and the seed.
    """
    names = [f"L{i}" for i in range(languages)] if isinstance(languages, int) else languages
    return [
        build_record(name, label, 40 + i + gain * (1 + i / 100) * (0.9 + seed / 10), seed, **fields)
        for (i, name), (label, gain), seed in itertools.product(
            enumerate(names), gains.items(), seeds
        )
    ]


def mark_unfinished(records, **fields):
    """Remove the results of the `records` that have all the given `fields`."""
    return [
        replace(record, metrics={}) if fields.items() <= vars(record).items() else record
        for record in records
    ]


def build_test_report(records, baseline="mtl", **config):
    labels = list_distinct(records, "label")
    comparisons = build_default_comparisons(labels, baseline, CONTROLS)
    records = [replace(record, job_id=str(index)) for index, record in enumerate(records)]

    def get_counts(job_id, metric_name):
        return records[int(job_id)].metrics[metric_name] + np.array([-1, 0, 1]), np.full(3, 100)

    config = ReportConfig(labels, comparisons, controls=CONTROLS, **config)
    return Report(records, config, get_counts)


def read_published_scores(study_name):
    study = read_yaml(STUDIES_DIRECTORY / f"{study_name}.yaml")
    tables = map(Published.model_validate, study["published"])
    return [PublishedScore(**score) for table in tables for score in table.iterate_scores()]

"""Macro-averages, and the comparisons of methods and of models."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.records import build_record, build_record_grid, build_test_report


def test_summary_averages_seeds_then_treebanks_then_languages():
    cells = [("A", "a1", 1, 10), ("A", "a1", 2, 30), ("A", "a2", 1, 40), ("B", "b", 1, 90)]
    records = [
        build_record(language, "mtl", score, seed, corpus)
        for language, corpus, seed, score in cells
    ]
    (row,) = build_test_report(records).rows
    assert row.score == ((20 + 40) / 2 + 90) / 2


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from(["", "language", "corpus", "family"]))
def test_summary_equals_pandas_with_any_cells_missing(random_seed, group_field):
    rng = np.random.default_rng(random_seed)
    records = [
        build_record(corpus[0], method, rng.uniform(40, 90), seed, corpus, family=corpus[1])
        for corpus in ("Ax1", "Ax2", "Bx", "Cy")
        for method in ("mtl", "aux-st")
        for seed in (1, 2, 3)
        if rng.random() < 0.8
    ]
    frame = pd.DataFrame(record.to_csv_row() for record in records)
    frame["group"] = frame[group_field] if group_field else ""
    index = ["group", "language", "corpus", "seed"]
    expected = frame.pivot(index=index, columns="method", values="accuracy").dropna()
    for levels in ([0, 1, 2], [0, 1], 0):
        expected = expected.groupby(level=levels).mean()
    rows = build_test_report(records).summarizer.build_rows(group_field)
    actual = {row.group: row for row in rows if row.baseline}
    assert set(actual) == set(expected.index)
    for group, (score, baseline_score) in expected[["aux-st", "mtl"]].iterrows():
        row = actual[group]
        assert (row.score, row.baseline_score, row.delta) == pytest.approx(
            (score, baseline_score, score - baseline_score)
        )


def test_summary_deviation_uses_only_the_seeds_that_cover_every_corpus():
    scores = {("A", 1): 10, ("B", 1): 70, ("A", 2): 14, ("B", 2): 72, ("A", 3): 11}
    records = [build_record(name, "mtl", score, seed) for (name, seed), score in scores.items()]
    (row,) = build_test_report(records).rows
    assert row.sd == pytest.approx(np.std([40, 43], ddof=1))


def test_models_are_compared_with_the_first_under_each_shared_method():
    first = build_record_grid(8, {"mtl": 0, "aux-st": 1}, model="first")
    second = build_record_grid(8, {"mtl": 3}, model="second")
    report = build_test_report(first + second)
    baseline, compared = report.model_rows
    assert (baseline.model, baseline.method, baseline.baseline) == ("first", "mtl", "")
    assert (compared.model, compared.method, compared.baseline) == ("second", "mtl", "first")
    assert compared.delta == pytest.approx(3 * np.mean([1 + i / 100 for i in range(8)]))
    assert compared.p_holm == 2 / 2**8
    (table,) = report.model_tables
    assert (table.title, table.header[-2:]) == ("DepRel, mtl", ["first", "second"])
    assert not build_test_report(first).model_tables

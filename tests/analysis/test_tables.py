"""The rows, marks and captions of the tables."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.analysis.tables.comparisons import build_comparison_tables
from harness.analysis.tables.table import partition_evenly
from harness.methods.built_in import CONTROLS
from harness.study.cell_record import BREAKDOWNS
from tests.support.records import (
    build_record,
    build_record_grid,
    build_test_report,
    mark_unfinished,
    read_published_scores,
)


def format_rows(table):
    """Return the rows of `table` as text, with ! after the best score."""
    return [
        " | ".join(str(entry) + "!" * (entry.style == "best") for entry in row).strip(" |")
        for row in table.rows
    ]


def test_partial_entry_is_paired_marked_and_never_bold():
    records = build_record_grid(3, {"mtl": 0, "single": 1, "aux-st": 9})
    records = mark_unfinished(records, method="aux-st", language="L2")
    (table,) = build_test_report(records, claim="languages").tables
    assert format_rows(table) == [
        "100 | 3 | Accuracy | 41.00 | 42.01! | 49.55†",
        "Δ |  | +1.01 | +9.05",
        "†Langs, cells |  |  | 2, 2",
        "†Baseline |  |  | 40.50",
    ]
    assert "Unfinished: 1 of 9 cells" in table.caption


def test_table_omits_a_language_that_the_baseline_lacks():
    records = build_record_grid(3, {"mtl": 0, "aux-st": 1})
    (table,) = build_test_report(mark_unfinished(records, method="mtl", language="L2")).tables
    assert format_rows(table)[0].startswith("100 | 2 of 3 | Accuracy | 40.50 | 41.5")


def test_table_shows_unfinished_cells_as_missing():
    gains = {"mtl": 0, "aux-st": 1}
    records = build_record_grid(2, gains) + build_record_grid(2, gains, size=500)
    for fields in ({"size": 500}, {"language": "L1"}, {"method": "aux-st"}):
        records = mark_unfinished(records, **fields)
    (table,) = build_test_report(records).tables
    assert format_rows(table) == [
        "100 | 1 of 2 | Accuracy | 40.00 | –",
        "500 | 0 of 2 | Accuracy | – | –",
    ]
    assert "–: it or its baseline is left out or unfinished." in table.caption


def test_controls_have_separate_tables_and_share_the_holm_correction():
    names = ["mtl", "aux-st-ceiling", "aux-st", "extra-aux", "extra-main", *CONTROLS]
    report = build_test_report(build_record_grid(8, {name: i for i, name in enumerate(names)}))
    main, matched, full = report.tables
    rows = {row.method: row for row in report.rows}
    assert main.header[3:] == names[:5]
    assert matched.header[3:] == ["mtl", "aux-st-matched"]
    assert full.header[3:] == ["mtl-full-aux", "aux-st-full"]
    assert format_rows(matched)[1] == "Δ |  | +5.17*"
    assert rows["aux-st-full"].delta == pytest.approx(1.035)
    assert rows["aux-st"].p_holm == 6 * 2 / 2**8
    assert "the 6 comparisons" in main.caption
    assert "sign-flip test over languages (n = 8)" in main.caption


def test_table_omits_a_size_that_would_only_repeat_scores():
    records = build_record_grid(6, {"mtl": 0, "aux-st": 2, "aux-st-matched": 1})
    records += build_record_grid(6, {"mtl": 0}, size=500)
    records += build_record_grid(6, {"aux-st-matched": 1}, size=900)
    tables = build_test_report(records).tables
    sizes = [[block[0][0].text for block in table.blocks] for table in tables]
    assert sizes == [["100", "500"], ["100", "900"]]


def test_breakdown_corrects_over_all_its_rows():
    report = build_test_report(build_record_grid(8, {"mtl": 0, "aux-st": 2}, seeds=[1, 2, 3]))
    (breakdown,) = (breakdown for breakdown in BREAKDOWNS if breakdown.field == "language")
    rows = report.summarizer.build_rows(breakdown.field)
    (table,) = build_comparison_tables(rows, report.records, report.config, breakdown)
    best = min((row for row in rows if row.baseline), key=lambda row: row.p)
    assert best.p_holm == pytest.approx(8 * best.p)
    assert format_rows(table)[0] == "L0 | 3 | Accuracy | 40.00 ± 0.00 | 42.20 ± 0.20!"
    assert len(table.blocks) == 8
    assert "these corpora only" in table.caption


def test_published_scores_follow_the_measured_ones_with_their_language_count():
    records = build_record_grid(8, {"mtl": 0, "aux-st": 2, "single": -1}, model="hier-bilstm")
    published = read_published_scores("transductive")
    (table,) = build_test_report(records, published=published).tables
    assert format_rows(table)[0].startswith("100 | 8 |")
    assert format_rows(table)[-1] == "41 | Published | 66.31 | +9.56*"
    assert "Bjerva et al. (2019)" in table.caption
    # The published differences and stars refer to another baseline.
    (table,) = build_test_report(records, "aux-st", published=published).tables
    assert format_rows(table)[-1] == "41 | Published | 75.87 | 66.31"


def test_caption_states_the_caveats():
    records = mark_unfinished(build_record_grid(2, {"mtl": 0, "maml": 1}, [1, 2, 3]), seed=3)
    records = [
        replace(r, test_in_train=0.5 * (r.language == "L0"), tuned=True, initialization_job_id="1")
        if r.method == "maml"
        else r
        for r in records
    ]
    records += build_record_grid(1, {"mtl": 0}, seeds=[1, 2], size=500)
    (table,) = build_test_report(records).tables
    for phrase in (
        "over 2 seeds",
        "repeats part of the test set in UD_L0 (50%).",
        "tuned on dev data for maml.",
        "share a meta-trained initialisation",
        "sizes cover different corpora",
    ):
        assert phrase in table.caption


@pytest.mark.parametrize(
    ("language_count", "claim", "reason"),
    [(4, "languages", "cannot fall below 0.125"), (1, "auto", "needs a second seed")],
)
def test_caption_says_when_no_star_is_possible(language_count, claim, reason):
    records = build_record_grid(language_count, {"mtl": 0, "aux-st": 9})
    (table,) = build_test_report(records, claim=claim).tables
    assert "No star is possible" in table.caption
    assert reason in table.caption
    assert not any(entry.marks for row in table.rows for entry in row)


def test_few_shot_table_has_the_mean_and_deviation_over_seeds():
    cells = [("A", 1, 10), ("B", 1, 30), ("A", 2, 40), ("C", 2, 60), ("C", 3, None)]
    fields = {"ways": 2, "size": 5, "task": "upos", "model": "residual-crf"}
    records = [build_record(name, "maml", score, seed, **fields) for name, seed, score in cells]
    records.append(build_record("A", "single", 99, **fields))
    report = build_test_report(records, "single", published=read_published_scores("few-shot"))
    table = report.tables[0]
    assert table.header == ["Model", "Method", "2-way 5-shot"]
    assert format_rows(table)[:3] == [
        f"residual-crf | maml | 35.00 ± {np.std([20, 50], ddof=1):.2f}",
        "Published | 73.90 ± 0.87",
        "residual-crf | single | 99.00†",
    ]
    assert "2-way: A, B, C" in table.caption


def test_captions_count_seeds_that_hold_out_different_languages():
    records = [
        build_record(name, method, score, seed, ways=2, size=5)
        for name, seed, score in [("A", 1, 10), ("B", 1, 30), ("C", 2, 40), ("D", 2, 60)]
        for method in ("single", "maml")
    ]
    few_shot_table, comparison_table = build_test_report(records, "single").tables
    assert "; mean ± standard deviation over 2 seeds." in few_shot_table.caption
    assert "; one seed for each corpus." in comparison_table.caption


@settings(derandomize=True)
@given(st.lists(st.integers(1, 12), min_size=1), st.integers(1, 30))
def test_partition_keeps_every_index_and_respects_the_limit(sizes, limit):
    parts = partition_evenly(sizes, limit)
    assert [index for part in parts for index in part] == list(range(len(sizes)))
    assert all(len(part) == 1 or sum(sizes[i] for i in part) <= limit for part in parts)

"""The default comparisons, in particular of controls and of labels with a variant."""

import pytest

from harness.analysis.config import build_default_comparisons
from harness.analysis.figures.curves import plot_size_curves
from harness.methods.built_in import CONTROLS
from tests.support.records import build_record_grid, build_test_report


def test_control_keeps_its_declared_baseline():
    pairs = build_default_comparisons(["single", "mtl", "aux-st-matched"], "single", CONTROLS)
    assert pairs == [("mtl", "single"), ("aux-st-matched", "mtl")]


def test_controls_keep_their_baselines_and_tables_under_each_variant():
    methods = ["mtl", "aux-st", *CONTROLS]
    gains = {f"{m} ({v})": i for v in ("small", "big (x2)") for i, m in enumerate(methods)}
    records = build_record_grid(6, gains) + build_record_grid(6, gains, size=500)
    report = build_test_report(records, "mtl (small)")
    assert [table.header[3:] for table in report.tables] == [
        ["mtl (small)", "aux-st (small)", "mtl (big (x2))", "aux-st (big (x2))"],
        ["mtl (small)", "aux-st-matched (small)"],
        ["mtl-full-aux (small)", "aux-st-full (small)"],
        ["mtl (big (x2))", "aux-st-matched (big (x2))"],
        ["mtl-full-aux (big (x2))", "aux-st-full (big (x2))"],
    ]
    assert all("controls against" in table.title for table in report.tables[1:])
    (curves,) = plot_size_curves(report.records, report.config)
    legend = [text.get_text() for text in curves.figure.legends[0].texts]
    assert legend == report.tables[0].header[3:]


@pytest.mark.parametrize(
    ("methods", "expected"),
    [
        (["mtl", "mtl-full-aux", "aux-st-full (a)"], [("aux-st-full (a)", "mtl-full-aux")]),
        (["mtl", "mtl-full-aux (a)", "aux-st-full"], [("aux-st-full", "mtl-full-aux (a)")]),
        (["mtl (a)", "aux-st-full (a)"], [("aux-st-full (a)", "mtl (a)")]),
        (["aux-st-full (a)", "mtl-full-aux (a)"], [("mtl-full-aux (a)", "aux-st-full (a)")]),
        (
            ["mtl-full-aux (a)", "aux-st-full (a)", "mtl-full-aux (b)", "aux-st-full (b)"],
            [("aux-st-full (a)", "mtl-full-aux (a)"), ("aux-st-full (b)", "mtl-full-aux (b)")],
        ),
    ],
)
def test_comparisons_when_a_variant_is_missing_or_a_control_is_the_baseline(methods, expected):
    assert build_default_comparisons(methods, methods[0], CONTROLS) == expected

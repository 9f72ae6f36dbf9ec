from harness.analysis.aggregation import list_distinct
from harness.analysis.figures.curves import plot_size_curves, select_common_cells
from harness.analysis.figures.forest import plot_forests
from tests.support.records import build_record_grid, build_test_report


def test_curve_needs_two_sizes_and_forest_marks_an_untested_language():
    records = build_record_grid(6, {"mtl": 0, "aux-st": 2, "single": -1})
    records += build_record_grid(6, {"mtl": 0, "aux-st": 1}, size=500)
    report = build_test_report(records)
    (curves,) = plot_size_curves(report.records, report.config)
    assert [text.get_text() for text in curves.figure.legends[0].texts] == ["mtl", "aux-st"]
    rows = report.rows + report.summarizer.build_rows("language")
    forest = next(plot_forests(report.records, rows, report.config))
    assert "untested" in forest.figure.get_supxlabel()


def test_curve_covers_the_same_cells_at_every_point():
    gains = {"mtl": 0, "aux-st": 1}
    selected = select_common_cells(
        build_record_grid(6, gains)
        + build_record_grid(4, gains, size=500)[:-1]
        + build_record_grid(5, gains, size=200)
        + build_record_grid(1, gains, size=10_000)
    )
    points = {(record.method, record.size) for record in selected}
    assert points >= {("mtl", 100), ("aux-st", 100), ("mtl", 500)}
    assert 10_000 not in list_distinct(selected, "size")
    assert (
        len(selected) == len(points) * len(list_distinct(selected, "language")) == len(points) * 4
    )

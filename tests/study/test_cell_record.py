"""The stored form of a cell's record."""

import json
import math
from dataclasses import replace

import pytest

from harness.study.cell_record import CellRecord, SkippedCell
from harness.study.load import load_study
from harness.study.planner import build_plan
from tests.support.helpers import build_test_plan, extract_release_fixture, write_treebank


@pytest.fixture(scope="module")
def release_directory(tmp_path_factory):
    return extract_release_fixture(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def stored_cells(release_directory):
    return json.loads((release_directory / "out/plan.json").read_bytes())["cells"]


def test_planner_records_match_the_stored_plan(release_directory, stored_cells):
    records = build_plan(load_study(str(release_directory / "study.yaml"))).build_records()
    for record, stored in zip(records, stored_cells, strict=True):
        assert record.to_dict() == stored | {"test_in_dev": 0}


def test_stored_record_round_trips_without_the_keys_that_it_lacks(stored_cells):
    record = CellRecord.from_dict(stored_cells[0] | {"future_key": 1})
    assert math.isnan(record.test_in_dev)
    assert record.to_dict() == stored_cells[0]


@pytest.mark.parametrize("metric_name", ["accuracy", "f1", "other"])
def test_score_is_the_primary_metric_after_a_round_trip(stored_cells, metric_name):
    planned = replace(CellRecord.from_dict(stored_cells[0]), primary_metric=metric_name)
    assert planned.to_dict()["spans"] == (metric_name == "f1")
    record = CellRecord.from_dict(planned.to_dict())
    assert not record.is_finished
    metrics = {"accuracy": 90.0, "f1": 70.0, "other": 50.0}
    assert record.with_results(metrics, environment={}).score == metrics[metric_name]


def test_skipped_cell_round_trips(tmp_path):
    write_treebank(tmp_path / "bank")
    (cell,) = build_test_plan(tmp_path, sizes=999, variant="large").build_skipped_cells()
    assert cell.to_dict()["label"] == "mtl (large)"
    assert SkippedCell.from_dict(cell.to_dict()) == cell

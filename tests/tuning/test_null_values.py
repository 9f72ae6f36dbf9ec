"""Null values in search spaces and in `tuned.yaml`."""

import pytest

from harness.tuning.spaces import load_spaces
from harness.tuning.tuned import Tuned
from tests.support.helpers import build_test_plan, get_cell_jobs, write_treebank


@pytest.fixture
def directory(tmp_path, monkeypatch):
    write_treebank(tmp_path / "bank", train=12, dev=3, test=3)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def get_settings(plan):
    return [job.spec.settings for job in get_cell_jobs(plan).values()]


def test_null_in_space_and_tuned_files_selects_the_default(directory):
    plan = build_test_plan(directory, settings="{batch_size: 4}")
    (space := directory / "space.yaml").write_text("spaces: {mtl: {batch_size: [null, 8]}}")
    assert load_spaces(space, plan.study).spaces["mtl"] == {"batch_size": [None, 8]}
    search_result = "{cells: {task: deprel}, settings: {batch_size: ~}, test_sets: null}"
    (tuned := directory / "tuned.yaml").write_text(f"searches: [{search_result}]")
    assert [s.batch_size for s in get_settings(Tuned.from_file(tuned).apply_to_plan(plan))] == [
        None
    ]

"""What commit c7dabcd stored still opens, and its jobs keep their ids.

That commit wrote every file in the archive except the inputs. Never regenerate it: it stands for
users' stored data. The taggers' weights are periodic patterns, so that they compress.
"""

import json

import numpy as np
import pandas as pd
import pytest

from harness import load_tagger
from harness.study.load import load_study
from harness.study.planner import build_plan
from harness.tuning.tuned import Tuned
from tests.support.helpers import extract_release_fixture, run_harness

TAGGER_NAMES = [
    *("hier-bilstm", "ncrf", "lan", "pretrained", "fine-tuned", "residual-crf"),
    *("residual-crf-no-characters", "residual-crf-no-residual", "residual-crf-attention"),
]


@pytest.fixture(scope="module")
def release_directory(tmp_path_factory):
    return extract_release_fixture(tmp_path_factory.mktemp("release"))


def read_json(path):
    return json.loads(path.read_bytes())


def get_job_ids(plan):
    cell_ids = {str(cell): planned.job.id for cell, planned in plan.cells.items()}
    return {"cells": cell_ids, "jobs": sorted(plan.jobs)}


@pytest.mark.parametrize("study_file", ["every-job.yaml", "few-shot.yaml"])
def test_job_ids_are_unchanged(release_directory, study_file):
    plan = build_plan(load_study(str(release_directory / study_file)))
    assert get_job_ids(plan) == read_json(release_directory / "job-ids.json")[study_file]


def test_tuned_file_gives_the_same_job_ids(release_directory):
    plan = build_plan(load_study(str(release_directory / "study.yaml")))
    tuned_plan = Tuned.from_file(release_directory / "out/tuned.yaml").apply_to_plan(plan)
    assert get_job_ids(tuned_plan) == read_json(release_directory / "job-ids.json")["tuned"]


def test_output_directory_resumes_without_training_and_gives_the_same_tables(tmp_path):
    extract_release_fixture(tmp_path)
    expected = {path: pd.read_csv(path) for path in (tmp_path / "out/tables").glob("*.csv")}
    for path in expected:
        path.unlink()
    output = run_harness("run-grid", "study.yaml", "--out=out", cwd=tmp_path)
    assert "12 cells, 12 cached; 0 jobs" in output
    assert len(expected) == 6
    for path, table in expected.items():
        pd.testing.assert_frame_equal(pd.read_csv(path)[table.columns], table)


@pytest.mark.parametrize("name", TAGGER_NAMES)
def test_saved_tagger_gives_the_same_predictions(release_directory, name):
    stored = read_json(release_directory / "taggers/expected.json")
    encoder = release_directory / "encoder" if name in ("pretrained", "fine-tuned") else None
    tagger = load_tagger(release_directory / "taggers" / name, encoder=encoder)
    sentences, expected = stored["sentences"], stored["taggers"][name]
    assert tagger.tag(sentences) == expected["tags"]
    confidences = np.concatenate(tagger.confidences(sentences))
    assert confidences == pytest.approx(np.concatenate(expected["confidences"]), abs=1e-3)


def test_saved_tagger_of_a_user_defined_model_gives_its_stored_accuracy(release_directory):
    cells = pd.read_csv(release_directory / "out/tables/cells.csv").query("model == 'Small'")
    plan = build_plan(load_study(str(release_directory / "study.yaml")))
    assert len(cells) == 6
    for cell in cells.itertuples():
        gold = plan.jobs[cell.job].gold
        tagger = load_tagger(release_directory / "out/taggers" / cell.job, trust_code=True)
        predicted = np.concatenate(tagger.tag(example.words for example in gold))
        assert sum(predicted == np.concatenate([e.labels for e in gold])) == cell.correct

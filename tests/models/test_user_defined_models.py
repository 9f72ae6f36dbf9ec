"""User-defined models in planned jobs."""

import pytest

from tests.support.helpers import build_test_plan, get_cell_jobs, run_job_in_process
from tests.support.plugins import (
    format_model_module,
    plan_single_job,
    write_examples_project,
    write_files,
)


@pytest.fixture
def examples_project(tmp_path):
    return write_examples_project(tmp_path / "examples_project")


def test_subclass_of_a_built_in_model_inherits_its_spec(examples_project):
    source = "from harness import ResidualCRF\nclass Mine(ResidualCRF):\n"
    write_files(examples_project, {"mine.py": source + "    defaults = {'epochs': 1}"})
    job = plan_single_job(examples_project, models="./mine.py:Mine")
    assert (job.spec.settings.epochs, job.spec.settings.learning_rate) == (1, 0.01)
    assert list(job.dependencies) == ["vectors"]


def test_meta_training_keeps_the_rows_of_an_embedding_with_any_name(examples_project):
    write_files(examples_project, {"mine.py": format_model_module()})
    keys = {"sources": "./source", "settings": "{epochs: 1, iterations: 2}"}
    plan = build_test_plan(
        examples_project, models="./mine.py:Mine", methods="[maml, mtl-vectors]", **keys
    )
    (job,) = get_cell_jobs(plan).values()
    initialization = run_job_in_process(job.initialization)
    assert len(initialization.names["words"]) + 1 == len(initialization.arrays["table.weight"])
    assert len(run_job_in_process(job)) == 3
    assert "no word embedding" in next(iter(plan.skipped.values()))

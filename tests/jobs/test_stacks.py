"""Planned jobs of the built-in methods, run as stacks."""

import functools

import pytest

from harness import load_tagger
from harness.jobs.stacks import run_stack
from harness.methods.built_in import META_LEARNERS, METHODS
from tests.support.encoders import write_encoder
from tests.support.helpers import build_test_plan, get_cell_jobs, write_treebank
from tests.support.models import parametrize_device

METHOD_NAMES = [name for name in METHODS if name not in META_LEARNERS and "vectors" not in name]


@pytest.fixture(autouse=True)
def treebank(tmp_path):
    return write_treebank(tmp_path / "bank", train=12, dev=3, test=3)


def plan_jobs(directory, **keys):
    plan = build_test_plan(
        directory, **{"sizes": 4, "settings": "{epochs: 2, mixed_precision: false}"} | keys
    )
    return list(get_cell_jobs(plan).values())


@functools.cache
def get_output(job):
    return job.bind_inputs(get_output)("cpu").output


def run_as_stack(jobs, device="cpu"):
    return run_stack([job.bind_inputs(get_output) for job in jobs], device)


def assert_independent_and_saved(jobs, directory, device):
    """The last job gives the same result alone, and its saved tagger gives its predictions."""
    assert len({job.stack_shape.key for job in jobs}) == 1
    last = jobs[-1].with_kept_tagger()
    results, (alone,) = run_as_stack([*jobs[:-1], last], device), run_as_stack([last], device)
    assert (alone.output, alone.curves) == (results[-1].output, results[-1].curves)
    assert alone.tagger_files == results[-1].tagger_files
    for name, content in alone.tagger_files.items():
        (directory / name).write_bytes(content)
    assert load_tagger(directory).tag(example.words for example in last.gold) == alone.output
    return results


@parametrize_device
def test_every_method_trains_on_the_same_data_in_a_stack(tmp_path, device):
    jobs = plan_jobs(tmp_path, methods=METHOD_NAMES)
    results = assert_independent_and_saved(jobs, tmp_path, device)
    for job, result in zip(jobs, results, strict=True):
        expected = job.bind_inputs(get_output)("cpu")
        assert result.metrics.keys() == expected.metrics.keys()
        assert result.curves["epoch_loss"] == pytest.approx(expected.curves["epoch_loss"], rel=0.05)


@parametrize_device
def test_frozen_encoder_and_constrained_decoding(tmp_path, device):
    (tmp_path / "encoder").mkdir()
    write_encoder(tmp_path / "encoder")
    settings = "{epochs: 2, encoder: ./encoder, mixed_precision: false}"
    keys = {"models": "pretrained", "tasks": "[deprel, lemma]", "seeds": [1, 2], "methods": "mtl"}
    assert_independent_and_saved(plan_jobs(tmp_path, **keys, settings=settings), tmp_path, device)


def test_diverged_job_fails_alone(tmp_path):
    (job,) = plan_jobs(tmp_path, methods="mtl")
    diverging = job.apply_settings({"learning_rate": float("inf")})
    error, result = run_as_stack([diverging, job])
    assert isinstance(error, FloatingPointError)
    assert result.output == run_as_stack([job])[0].output


def test_only_jobs_with_equal_layers_share_a_key(tmp_path):
    (job,) = plan_jobs(tmp_path, methods="mtl")
    assert job.apply_settings({"dropout": 0.4, "epochs": 9}).stack_shape.key == job.stack_shape.key
    assert job.apply_settings({"optimiser": "sgd"}).stack_shape.key != job.stack_shape.key
    assert plan_jobs(tmp_path, methods="mtl", models="ncrf")[0].stack_shape is None
    assert plan_jobs(tmp_path, methods="mtl", tasks="parse")[0].stack_shape is None

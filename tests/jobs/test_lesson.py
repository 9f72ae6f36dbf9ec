"""The `Lesson` that a user-defined method receives."""

import json
import pickle

import numpy as np
import pytest

from harness.corpora.sentences import Example
from harness.errors import UserError
from tests.support.helpers import edit_column, run_job_in_process
from tests.support.plugins import (
    CUSTOM_SPEC,
    EMPTY_TRAIN,
    METHOD_HEADER,
    ONE_EPOCH,
    format_method,
    plan_single_job,
    run_job,
    write_examples_project,
    write_files,
    write_lexicon_project,
    write_source,
)


@pytest.fixture
def examples_project(tmp_path):
    return write_examples_project(tmp_path / "examples_project")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_lexicon_project(tmp_path / "project")


@pytest.mark.parametrize("unlabelled", [None, "target", "train"])
def test_lesson_has_the_requested_text_and_no_test_label(examples_project, unlabelled):
    declarations = f"    auxiliary, unlabelled = 'all', {unlabelled!r}"
    write_files(examples_project, {"mine.py": METHOD_HEADER + EMPTY_TRAIN + declarations})
    for column in (3, 7):
        edit_column(
            examples_project / "bank/test.conllu", column, lambda values: ["SECRET"] * len(values)
        )
    job = plan_single_job(examples_project, methods="./mine.py:Mine")
    assert b"SECRET" in pickle.dumps(job.gold)
    assert b"SECRET" not in pickle.dumps(job.bind_inputs(run_job_in_process))

    lesson = job.spec.build_lesson("cpu")
    main, auxiliary = ({e.words for e in lesson.data[task]} for task in ("deprel", "upos"))
    expected = {None: set(), "target": {e.words for e in job.gold}, "train": auxiliary - main}
    assert (len(main), len(auxiliary)) == (10, 14)
    assert set(lesson.unlabelled) == expected[unlabelled]


def test_lesson_train_preserves_the_random_state_of_a_method(project, capsys):
    source = format_method(
        "for _ in range(3):",
        "    print(json.dumps([random.random(), np.random.rand(), torch.rand(()).item()]))",
        "    if self.trains: tagger = lesson.train(lesson.data)",
        "return lesson.train(lesson.data)",
        setting="trains=True",
    )
    write_source(project, "random.random(), np.random.rand(), torch.rand(())\n" + source)
    draws = []
    for trains in (True, False):
        job = plan_single_job(
            project, methods=CUSTOM_SPEC, settings=f"{{epochs: 1, trains: {trains}}}"
        )
        run_job(job)
        draws.append(list(map(json.loads, capsys.readouterr().out.splitlines())))
    assert draws[0] == draws[1]
    assert len(np.unique(draws[0])) == 9


def test_lesson_train_uses_its_seed_argument(project):
    write_source(project, format_method("pass"))
    lesson = plan_single_job(
        project, methods=CUSTOM_SPEC, seeds=5, settings=ONE_EPOCH
    ).spec.build_lesson("cpu")
    options = [{}, {"seed": 5}, {"seed": 0}, {"seed": np.int64(0)}]
    losses = [lesson.train(lesson.data, **option).history.losses for option in options]
    assert losses[0] == losses[1] != losses[2] == losses[3]


@pytest.mark.parametrize("convert", [list, np.array, iter])
def test_example_of_accepts_any_iterable(convert):
    assert {Example.of(convert(["a", "b"]), convert(["X", "_"]))} == {Example.of(("a", "b"), "X_")}


def test_method_can_return_an_ensemble_which_is_scored_but_not_saved(project):
    source = format_method(
        "from types import SimpleNamespace",
        "members = [lesson.train(lesson.data, seed=seed) for seed in (5, 6)]",
        "def tag(sentences):",
        "    return [[a[0], *b[1:]] for a, b in zip(*(m.tag(sentences) for m in members))]",
        "return SimpleNamespace(tag=tag)",
    )
    write_source(project, source)
    job = plan_single_job(project, methods=CUSTOM_SPEC, settings=ONE_EPOCH)
    lesson = job.spec.build_lesson("cpu")
    sentences = [example.words for example in job.gold]
    first, second = (lesson.train(lesson.data, seed=seed).tag(sentences) for seed in (5, 6))
    assert first != second
    expected = [[a[0], *b[1:]] for a, b in zip(first, second, strict=True)]
    assert run_job_in_process(job) == expected
    with pytest.raises(UserError, match="not SimpleNamespace, for the tagger to be saved"):
        run_job_in_process(job.with_kept_tagger())

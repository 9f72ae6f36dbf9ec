"""Methods and meta-learners on the tasks whose labels differ from a file's values or classes."""

from pathlib import Path

import pytest

from harness.evaluation.tasks import get_task
from harness.jobs.tagging_spec import TaggingInputs
from tests.support.helpers import build_test_plan, get_cell_jobs, run_job_in_process
from tests.support.task_corpora import write_morphology_corpus

CONFIDENT = f"{Path(__file__).parents[2]}/examples/confident.py:Confident"


@pytest.fixture
def directory(tmp_path):
    write_morphology_corpus(tmp_path / "bank")
    return tmp_path


@pytest.mark.parametrize("task", ["feats", "lemma"])
def test_methods_return_the_values_of_a_file(directory, task):
    write_morphology_corpus(directory / "source", seed=2)
    plan = build_test_plan(
        directory,
        tasks=task,
        methods=f"[aux-st, aux-st-freqbin, fomaml, '{CONFIDENT}']",
        sources="./source",
        ways=1,
        sizes=20,
        settings="{epochs: 3, iterations: 1, inner_steps: 1}",
    )
    jobs = get_cell_jobs(plan).values()
    assert len(jobs) == 4
    for job in jobs:
        predictions = run_job_in_process(job)
        values = {value for row in predictions for value in row}
        assert {"feats": "_", "lemma": "walk"}[task] in values
        assert job.compute_score(predictions) > 70


@pytest.mark.parametrize(("task", "value"), [("feats", "_"), ("lemma", "walk")])
def test_silver_labels_train_an_auxiliary_task(directory, task, value):
    (job,) = build_test_plan(directory, methods="single", settings="{epochs: 1}").jobs.values()
    silver = [[value] * len(example.words) for example in job.gold]
    inputs = TaggingInputs(silver_labels=silver, silver_task_name=task)
    lesson = job.spec.build_lesson("cpu", inputs)
    assert [example.labelled_words for example in lesson.silver] == list(map(len, silver))

    tagger = lesson.train({**lesson.data, task: lesson.silver})
    vocabulary, words = tagger.vocabulary, lesson.silver[0].words
    label_ids = vocabulary.encode_labels(task, lesson.silver[:1]).values
    labels = vocabulary.decode_labels(task, words, label_ids)
    assert get_task(task).decode_predictions([labels]) == silver[:1]

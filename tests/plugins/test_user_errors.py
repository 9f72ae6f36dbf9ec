"""Errors that user-defined classes cause at run time."""

import traceback
from pathlib import Path

import pytest

from harness.errors import UserError
from harness.formatting import get_last_line
from harness.jobs.job import UserCodeError
from tests.support.helpers import run_job_in_process, write_treebank
from tests.support.plugins import (
    CUSTOM_SPEC,
    METHOD_HEADER,
    ONE_EPOCH,
    format_method,
    format_model,
    plan_single_job,
    run_cli_in_process,
    run_job,
    run_on_worker,
    write_files,
    write_source,
)


def test_traceback_shows_the_source_line_of_a_deleted_file(examples_project):
    write_files(
        examples_project,
        {"mine.py": METHOD_HEADER + "    def train(self, lesson):\n        return lesson.oops\n"},
    )
    job = plan_single_job(examples_project, methods="./mine.py:Mine")
    (examples_project / "mine.py").unlink()
    with pytest.raises(UserCodeError) as caught:
        run_job_in_process(job)
    assert isinstance(caught.value.__cause__, AttributeError)
    assert "return lesson.oops" in "".join(traceback.format_exception(caught.value))


TRAIN_STATEMENT = "tagger = lesson.train(lesson.data)"
ERROR_CASES = [
    (
        "method",
        format_method("sys.exit(0)"),
        "custom.py, line 10: SystemExit: it called sys.exit(0)",
    ),
    ("method", format_method("{}['key']"), "custom.py, line 10: KeyError: 'key'"),
    ("method", format_method("pass"), "must return what lesson.train returns, not NoneType"),
    ("method", format_method("lesson.train({})"), "needs examples of the main task, 'deprel'"),
    (
        "method",
        format_method("lesson.train({lesson.task: [Example.of(['a', 'b'], ['X'])]})"),
        "has 2 words and 1 labels",
    ),
    (
        "method",
        format_method(
            TRAIN_STATEMENT, "tagger.tag = lambda text: [[]] * len(text)", "return tagger"
        ),
        "tag() gave 0 labels for",
    ),
    (
        "method",
        format_method(TRAIN_STATEMENT, "tagger.tag = lambda text: []", "return tagger"),
        "tag() gave 0 results for 3 sentences",
    ),
    (
        "method",
        format_method(
            TRAIN_STATEMENT,
            "tagger.tag = lambda text: [[chr(0xD800)] * len(words) for words in text]",
            "return tagger",
        ),
        "which UTF-8 cannot encode",
    ),
    ("model", format_model(suffix=" if self.training else sys.exit(0)"), "sys.exit(0)"),
    ("model", format_model(suffix="[:7]"), "scores must return a tensor [words, labels]"),
    (
        "model",
        format_model(suffix="[:None if self.training else -1]", base="CRFNetwork"),
        "scores must return a tensor [words, labels]",
    ),
    (
        "model",
        format_model() + "    def decode(self, *args): return super().decode(*args)[1:]",
        "decode must return one value per word",
    ),
    (
        "model",
        format_model() + "    def decode(self, *args): return super().decode(*args) * 0 - 1",
        "decode must return label ids from 0",
    ),
]


@pytest.mark.parametrize(
    ("class_type", "source", "cause"), ERROR_CASES, ids=range(len(ERROR_CASES))
)
def test_error_message_names_the_class_and_the_cause(
    project, monkeypatch, capsys, class_type, source, cause
):
    write_source(project, source)
    job = plan_single_job(project, **{f"{class_type}s": CUSTOM_SPEC}, settings=ONE_EPOCH)
    message = get_last_line(run_on_worker(job).error)
    assert "Custom" in message and cause in message

    arguments = ["train", project / "bank", "--task=deprel", "--save=tagger", "--device=cpu"]
    arguments += [f"--{class_type}={project}/custom.py:Custom", "--set=settings.epochs=1"]
    status, stderr = run_cli_in_process(monkeypatch, capsys, *arguments)
    assert status == 2 and stderr.startswith("error: Custom") and stderr.count("\n") == 1
    assert cause in stderr


def test_confidences_of_the_wrong_length_are_rejected(project):
    write_source(project, format_model() + "    def confidence(self, batch, task): return [0.5]")
    lesson = plan_single_job(project, models=CUSTOM_SPEC, settings=ONE_EPOCH).spec.build_lesson(
        "cpu"
    )
    with pytest.raises(UserError, match=r"Custom\.confidence .* 2 words .* shape \[1\]"):
        lesson.train(lesson.data).confidences([["a", "b"]])


def test_meta_learner_step_must_return_a_loss(project):
    write_treebank(project / "source", "dutch", train=12, dev=2, test=2)
    write_source(project, "class Custom(Joint):\n    def step(self, episodes): pass")
    initialization = plan_single_job(
        project, methods=CUSTOM_SPEC, sources="./source"
    ).initialization
    error = run_on_worker(initialization).error
    assert "Custom.step must return one number, not None" in get_last_line(error)


def test_tag_command_reports_sys_exit_as_an_error(project, monkeypatch, capsys):
    write_source(project, format_model(suffix=" if 'EXIT' not in batch.forms else sys.exit(0)"))
    job = plan_single_job(project, models=CUSTOM_SPEC, settings=ONE_EPOCH, keep_taggers=True)
    for name, content in run_job(job).tagger_files.items():
        Path(name).write_bytes(content)
    Path("input.txt").write_text("EXIT now\n")
    arguments = "tag", ".", "input.txt", "--trust-code", "--format=text", "--device=cpu"
    status, stderr = run_cli_in_process(monkeypatch, capsys, *arguments)
    assert status == 2 and stderr.startswith("error: Custom") and "sys.exit(0)" in stderr

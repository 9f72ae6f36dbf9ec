"""The Python interface, with real Ray and MLflow."""

import inspect
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness import api
from harness.analysis.formats.csv import render_csv
from harness.corpora.sentences import get_labels
from harness.evaluation.metrics import ACCURACY
from harness.tracking.output_directory import OutputDirectory

ROOT = Path(__file__).parents[1]
DRY_RUN = "return run_study(replace(request, dry_run=True), observer)"


def build_subprocess_command(body):
    """Return the command of a subprocess in which `run_study` executes the line `body`."""
    script = f"""
import os, sys, threading, time
from dataclasses import replace
from harness.cli.api_subprocess import main
from harness.errors import UserError
from harness.workflows import run_study as module
from harness.workflows.run_study import RunResult, run_study
def execute_body(request, observer):
    {body}
module.run_study = execute_body
main()
"""
    return [sys.executable, "-c", script]


def test_examples_run_from_another_directory_and_keep_their_taggers(
    tmp_path, monkeypatch, capsys, english
):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "project"))
    before = dict(os.environ), signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    keys = {"workers": 1, "seeds": range(1, 2), "settings": {"epochs": 2, "iterations": 2}}
    summary, cells, output_directory = harness.run("study.yaml", **keys, keep_taggers=True)
    assert before == (dict(os.environ), *map(signal.getsignal, (signal.SIGINT, signal.SIGTERM)))
    assert "6 cells" in capsys.readouterr().out
    assert output_directory == Path("runs/examples").resolve()
    assert set(summary["method"]) == {"single", "Confident", "ANIL"}
    assert set(cells["model"]) == {"hier-bilstm", "WindowTagger"}

    gold = english.get_examples("test", "upos")
    for cell in cells.itertuples():
        is_user_defined = cell.model == "WindowTagger"
        tagger = harness.load_tagger(
            output_directory / "taggers" / cell.job, trust_code=is_user_defined
        )
        tags = tagger.tag([example.words for example in gold])
        assert ACCURACY.compute_score(get_labels(gold), tags) == pytest.approx(cell.accuracy)


def test_run_raises_all_errors_of_a_study_given_as_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(harness.UserError, match="did you mean 'mtl'") as caught:
        harness.run(corpora="sample-english", tasks=["upos"], methods=["mlt"], seeds=[-1])
    assert len(caught.value.mistakes) == 2
    with pytest.raises(harness.UserError, match="holds no tables"):
        harness.results(tmp_path)


def test_run_rejects_a_class_object_and_shows_the_file_syntax():
    with pytest.raises(harness.UserError, match=re.escape("./file.py:Method")):
        harness.run(methods=[harness.Method])


def test_numbers_can_name_variants_and_names_stay_text(tmp_path, monkeypatch):
    (tmp_path / "tables").mkdir()
    for name in ("summary.csv", "cells.csv"):
        (tmp_path / "tables" / name).write_text("baseline\n12e3\n")
    requests = []
    monkeypatch.setattr(api, "_run_in_subprocess", lambda r: requests.append(r) or tmp_path)
    results = harness.run(out=tmp_path, variants={n: {"epochs": n} for n in np.arange(2, 3)})
    assert [request.overrides for request in requests] == [['variants={"2": {"epochs": 2}}']]
    assert list(results.summary["baseline"]) == ["12e3"]


def test_submitted_ray_job_finds_its_results_under_home(tmp_path, monkeypatch):
    output_directory = tmp_path / "runs/quick"
    tables = dict.fromkeys(["tables/summary.csv", "tables/cells.csv"], "job\n1\n")
    OutputDirectory(output_directory).write_report("quick", "fingerprint", tables.items())
    (working_directory := tmp_path / "runtime_resources/working_dir_files").mkdir(parents=True)
    monkeypatch.chdir(working_directory)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(api, "SUBPROCESS_COMMAND", build_subprocess_command(DRY_RUN))
    assert harness.run("quick").folder == harness.results("runs/quick").folder == output_directory


def test_type_checkers_see_every_public_name():
    typed = re.findall(r"from (\S+) import (\w+) as", (ROOT / "harness/__init__.pyi").read_text())
    assert {(getattr(harness, name).__module__, name) for name in dir(harness)} == set(typed)


def test_public_signatures_can_be_inspected():
    assert "trust_code" in inspect.signature(harness.load_tagger).parameters
    assert "lesson" in inspect.signature(harness.Method.train).parameters
    assert "silver" in inspect.signature(harness.Lesson).parameters


def test_results_returns_names_unchanged(tmp_path):
    names = ["+chars", "'+chars", "''=a", "'quoted'", "-1", "@a", "\tb", "\rc", "a+b", "NA", "007"]
    text = render_csv(pd.DataFrame(dict.fromkeys(["variant", "family"], names) | {"delta": -1.5}))
    assert "\n+" not in text
    (tmp_path / "tables").mkdir()
    for name in ("summary.csv", "cells.csv"):
        Path(tmp_path, "tables", name).write_bytes(text.encode())
    for frame in harness.results(tmp_path)[:2]:
        assert frame["variant"].tolist() == frame["family"].tolist() == names
        assert set(frame["delta"]) == {-1.5}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "workers: expected a positive integer; found 0"),
        ({"workers": 1.5}, "workers: expected a positive integer; found 1.5"),
        ({"device": "cuad"}, "did you mean 'cuda'"),
        ({"address": "head"}, "expected auto or HOST:PORT"),
    ],
)
def test_run_rejects_invalid_options(options, message, monkeypatch):
    monkeypatch.setattr(api, "_run_in_subprocess", pytest.fail)
    with pytest.raises(harness.UserError, match=message):
        harness.run("quick", **options)


def test_errors_arrive_intact_whatever_their_size_and_the_printed_output(monkeypatch, capsys):
    body = r"print('error: printed'); raise UserError('two\nlines', request.overrides[0])"
    monkeypatch.setattr(api, "SUBPROCESS_COMMAND", build_subprocess_command(body))
    long_value = "x" * 500_000  # more than the buffer of a socket or a pipe
    with pytest.raises(harness.UserError) as caught:
        harness.run(description=long_value)
    assert caught.value.mistakes == ["two\nlines", f'description="{long_value}"']
    assert capsys.readouterr().out.startswith("error: printed\nerror: two\nlines\n")


@pytest.mark.parametrize(
    ("body", "exception_type", "message"),
    [
        (
            "return RunResult('out', 2)",
            RuntimeError,
            "2 jobs failed; see `harness status --out out`",
        ),
        ("raise KeyError('name')", RuntimeError, "KeyError: 'name'"),
        ("os._exit(3)", RuntimeError, "the harness subprocess exited with status 3"),
        (
            "threading.Thread(target=observer.abort_process, args=['Ray died']).start();"
            " time.sleep(60)",
            harness.UserError,
            "Ray died; the same command resumes",
        ),
    ],
    ids=["failed job", "unexpected exception", "crash", "watchdog exit"],
)
def test_subprocess_failure_raises_the_documented_exception(
    body, exception_type, message, monkeypatch
):
    monkeypatch.setattr(api, "SUBPROCESS_COMMAND", build_subprocess_command(body))
    with pytest.raises(exception_type) as caught:
        harness.run("quick")
    assert str(caught.value) == message


def test_tracking_uri_is_in_neither_the_command_line_nor_the_environment(monkeypatch):
    body = "raise UserError(request.tracking_uri, str([sys.orig_argv, os.environ]))"
    monkeypatch.setattr(api, "SUBPROCESS_COMMAND", build_subprocess_command(body))
    uri = f"http://user:{os.urandom(8).hex()}@127.0.0.1"
    with pytest.raises(harness.UserError) as caught:
        harness.run("quick", tracking_uri=uri)
    assert [uri in message for message in caught.value.mistakes] == [True, False]

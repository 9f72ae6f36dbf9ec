"""Errors in user-defined classes that planning detects."""

import re

import pytest

from harness.errors import UserError
from tests.support.helpers import build_test_plan
from tests.support.plugins import EMPTY_TRAIN, METHOD_HEADER, format_model_module, write_files


@pytest.mark.parametrize(
    ("key", "source", "message"),
    [
        ("models", None, "mine.py does not exist"),
        ("models", "x = 1\ndef f(:", "mine.py, line 2: invalid syntax"),
        ("models", "\nimport absent", "mine.py, line 2: ModuleNotFoundError"),
        ("models", "raise SystemExit(1)", "mine.py, line 1: SystemExit"),
        ("models", "class Nine: pass", "did you mean 'Nine'"),
        ("models", "class Mine: pass", "must be a subclass of harness.Network"),
        (
            "models",
            format_model_module().replace("def scores", "def score"),
            "needs a method scores",
        ),
        ("models", format_model_module(statement="1 / 0"), "mine.py, line 13: ZeroDivisionError"),
        ("models", format_model_module(suffix="[1:]"), "that was [7, 3], and it returned [6, 3]"),
        ("models", format_model_module(suffix=".detach()"), "does not require grad"),
        ("models", format_model_module().replace(" = 1):", "):"), "'scale' needs a default"),
        (
            "models",
            format_model_module().replace("scale", "dropout"),
            "the harness has a setting 'dropout'",
        ),
        ("models", format_model_module() + "    defaults = {'epoch': 1}", "did you mean 'epochs'"),
        (
            "models",
            format_model_module() + "    defaults = {'epochs': 0}",
            "Mine.defaults.epochs: should be",
        ),
        (
            "models",
            format_model_module() + "    need_vectors = True",
            "did you mean 'needs_vectors'",
        ),
        ("models", "open(__file__ + '.txt')", "read data files by absolute path"),
        (
            "methods",
            METHOD_HEADER + EMPTY_TRAIN + "    unlabeled = 'target'",
            "did you mean 'unlabelled'",
        ),
        (
            "methods",
            METHOD_HEADER + EMPTY_TRAIN + "    defaults = {'epochs': 1}",
            "only a model has them",
        ),
        ("methods", format_model_module(), "subclass of harness.Method or harness.MetaLearner"),
        ("methods", METHOD_HEADER + "    pass", "needs a method train"),
        ("methods", METHOD_HEADER + EMPTY_TRAIN + "    silver = 'gold'", "Mine.silver: should be"),
        (
            "methods",
            METHOD_HEADER + EMPTY_TRAIN + "    def __init__(self, x): pass",
            "missing 1 required",
        ),
        (
            "methods",
            METHOD_HEADER.replace("Method", "MetaLearner") + "    pass",
            "needs a method step",
        ),
    ],
)
def test_planning_reports_an_invalid_class(examples_project, key, source, message):
    if source:
        write_files(examples_project, {"mine.py": source})
    with pytest.raises(UserError, match=re.escape(message)):
        build_test_plan(examples_project, **{key: "./mine.py:Mine"})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"models": "./window_model.py"}, "name the class too"),
        ({"models": "window_model:WindowTagger"}, "a file is written ./FILE.py:WindowTagger"),
        ({"settings": "{threshold: high}"}, "threshold of Confident: should be a valid number"),
        ({"settings": "{treshold: 1}"}, "did you mean 'threshold'"),
        ({"variants": "{a: {epoch: 1}}"}, "variants: a: unknown key 'epoch'"),
        (
            {"methods": "[./confident.py:Confident, ./other/confident.py:Confident]"},
            "two different",
        ),
    ],
)
def test_planning_reports_an_invalid_class_name_or_option(examples_project, keys, message):
    write_files(
        examples_project,
        {"other/confident.py": (examples_project / "confident.py").read_text() + "\n# edited"},
    )
    with pytest.raises(UserError, match=re.escape(message)):
        build_test_plan(examples_project, **{"methods": "./confident.py:Confident"} | keys)

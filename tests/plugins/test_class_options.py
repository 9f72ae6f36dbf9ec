"""The options of user-defined classes, and their variants."""

import re
import shutil

import pytest

from harness.errors import UserError
from harness.jobs.overrides import BUILT_IN_SETTING_NAMES
from harness.plugins.class_options import apply_options, get_option_types
from harness.plugins.source_collection import collect_class
from harness.study.load import build_study
from harness.study.planner import build_plan
from tests.support.helpers import build_test_plan, get_cell_jobs
from tests.support.plugins import EMPTY_TRAIN, METHOD_HEADER, REPOSITORY_ROOT

INHERITED_OPTIONS_SOURCE = """
class Parent:
    def __init__(self, *, k=None, rate=1, name="a", pair=(1, 2), sizes: tuple[int, ...] = ()):
        self.received = {"k": k, "rate": rate, "name": name, "pair": pair, "sizes": sizes}

class Mine(Parent):
    def __init__(self, loose=0.5, *, extra: int = 1, **keywords):
        super().__init__(**keywords)
"""
CONFIDENT, WINDOW = "./confident.py:Confident", "./window_model.py:WindowTagger"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(REPOSITORY_ROOT / "examples", tmp_path, dirs_exist_ok=True))
    return tmp_path


def plan_sample_study(**keys):
    grid = {"corpora": "sample-english", "tasks": "upos", "sizes": 5, "seeds": 1}
    return build_plan(build_study(grid | keys, "study", None))


def test_variants_apply_their_settings_and_can_be_a_baseline(examples_project):
    plan = build_test_plan(
        examples_project,
        methods="[single, ./confident.py:Confident]",
        settings="{epochs: 2}",
        variants="{bold: {threshold: 0.1}, slow: {learning_rate: 0.001}, usual: {}}",
        baseline="./confident.py:Confident (usual)",
    )
    jobs = {cell.label: job for cell, job in get_cell_jobs(plan).items()}
    assert plan.study.baseline == "Confident (usual)" and len(jobs) == 6
    assert jobs["single (bold)"].id == jobs["single (usual)"].id and len(plan.jobs) == 5
    assert jobs["Confident (bold)"].spec.method.create_instance().threshold == 0.1
    assert (
        vars(jobs["single (slow)"].spec.settings).items()
        >= {"epochs": 2, "learning_rate": 0.001}.items()
    )


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("k", "3", 3),
        ("k", "wide", "wide"),
        ("k", "false", False),
        ("rate", ".5", 0.5),
        ("rate", "2", 2),
        ("rate", "inf", float("inf")),
        ("k", "inf", float("inf")),
        ("name", "3", "3"),
        ("pair", ["3", "4"], (3, 4)),
        ("sizes", ["3", "4"], (3, 4)),
    ],
)
def test_apply_options_converts_inherited_options_to_their_types(
    working_directory, key, written, value
):
    (working_directory / "mine.py").write_text(INHERITED_OPTIONS_SOURCE)
    reference = apply_options(
        collect_class(f"{working_directory}/mine.py:Mine"), {key: written}, BUILT_IN_SETTING_NAMES
    )
    assert set(get_option_types(reference, BUILT_IN_SETTING_NAMES)) == {
        "extra",
        "k",
        "rate",
        "name",
        "pair",
        "sizes",
    }
    assert repr(reference.create_instance().received[key]) == repr(value)


def test_inherited_option_is_tunable(working_directory):
    source = "from confident import Confident\nclass Mine(Confident):\n"
    (working_directory / "mine.py").write_text(
        source + "    def __init__(self, **k): super().__init__(**k)"
    )
    (planned,) = plan_sample_study(methods="./mine.py:Mine").cells.values()
    assert planned.job.get_tunable_settings()["threshold"] == 0.7
    assert (
        planned.job.apply_settings({"threshold": 0.4}).spec.method.create_instance().threshold
        == 0.4
    )


def test_apply_options_rejects_a_parameter_that_is_not_keyword_only(working_directory):
    (working_directory / "mine.py").write_text(
        f"{METHOD_HEADER}{EMPTY_TRAIN}    def __init__(self, threshold=0.5): pass"
    )
    with pytest.raises(UserError, match=re.escape("put `*,` before it")):
        plan_sample_study(methods="./mine.py:Mine", settings={"threshold": 0.8})


@pytest.mark.parametrize(
    ("setting", "models", "varied"),
    [
        ("rounds", "hier-bilstm", {"Confident"}),
        ("iterations", "hier-bilstm", {"maml", "joint"}),
        ("inner_steps", "hier-bilstm", {"maml"}),
        ("epochs", "hier-bilstm", {"single", "maml", "joint", "Confident"}),
        ("reach", WINDOW, {"single", "maml", "joint", "Confident"}),
    ],
)
def test_variants_apply_only_to_methods_that_read_their_setting(setting, models, varied):
    plan = plan_sample_study(
        models=models,
        methods=["maml", "single", CONFIDENT, "joint"],
        sources="sample-dutch",
        variants={n: {setting: n} for n in (2, 3)},
    )
    assert plan.method_labels == [
        method + suffix
        for method in ("maml", "single", "Confident", "joint")
        for suffix in ((" (2)", " (3)") if method in varied else ("",))
    ]

"""Replacing and resetting inherited values: `--set extends` and nulls."""

import pytest

from harness.errors import UserError
from harness.study.load import load_study
from harness.study.planner import build_plan
from harness.study.schema import Grid, Study
from tests.support.helpers import build_test_plan, get_cell_jobs, write_study, write_treebank

METHOD_SOURCE = """
import harness
class Custom(harness.Method):
    def __init__(self, *, limit: int | None = 5, rounds: int = 2, text: str | None = "", free=None):
        self.values = limit, rounds, text, free
    def train(self, lesson): pass
"""


@pytest.fixture
def directory(tmp_path, monkeypatch):
    write_treebank(tmp_path / "bank", train=12, dev=3, test=3)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def get_settings(plan):
    return [job.spec.settings for job in get_cell_jobs(plan).values()]


def test_set_extends_replaces_the_base_study(directory):
    (directory / "studies").mkdir()
    write_study(directory, "base", seeds=7, sizes=3)
    child = directory / "studies/child.yaml"
    child.write_text("extends: absent.yaml\nsizes: 5")
    study = load_study(str(child), overrides=["tasks=upos", "extends=base.yaml"])
    (grid,) = study.grids
    assert (study.name, grid.seeds, grid.sizes, grid.tasks) == ("child", [7], [5], ["upos"])
    assert load_study(str(child), overrides=["extends=quick"]).name == "child"
    expected = load_study("quick").methods
    assert load_study(str(child), overrides=["extends=quick"]).methods == expected
    assert load_study("quick", overrides=["extends=quick"]).methods == expected
    with pytest.raises(UserError, match="corpora: is missing"):
        load_study(str(child), overrides=["extends=null"])


@pytest.mark.parametrize("null", ["null", "~"])
def test_null_selects_the_default_of_every_optional_key(directory, null):
    required = {"corpora": "./bank", "tasks": "deprel", "methods": "mtl"}
    keys = {*Study.model_fields, *Grid.model_fields, "extends", "catalogue"} - required.keys()
    path = write_study(directory, sizes=None, seeds=None)
    expected = repr(load_study(str(path)))
    assert repr(load_study(str(path), overrides=[f"{key}={null}" for key in keys])) == expected
    path.write_text(path.read_text() + "".join(f"{key}: {null}\n" for key in keys))
    assert repr(load_study(str(path))) == expected


def test_null_resets_inherited_values(directory):
    settings = "{batch_size: 4, epochs: 2, encoder_layers: 1}"
    write_study(directory, "base", folds=2, settings=settings, grids="[{folds: 3}]", models="ncrf")
    (directory / "child.yaml").write_text(
        "extends: base.yaml\n"
        "corpora: {path: bank, train: null, language: ~, columns: null}\n"
        "settings: {encoder_layers: null}\n"
        "variants: {null: ~, reset: {batch_size: null, epochs: null, label_smoothing: null}}\n"
    )
    plan = build_plan(load_study("child.yaml", overrides=["folds=null"]))
    assert plan.method_labels == ["mtl (null)", "mtl (reset)"]
    assert [(s.batch_size, s.epochs) for s in get_settings(plan)] == [(4, 2), (None, 30)]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("tasks=null", "tasks: is missing"),
        ("fold=null", "unknown key 'fold'"),
        ("settings.epoch=null", "unknown key 'epoch'"),
        ("folds='null'", "folds: should be a valid integer"),
        ("folds=", "expected KEY=VALUE"),
    ],
)
def test_null_hides_no_error(directory, override, message):
    with pytest.raises(UserError, match=message):
        load_study(str(write_study(directory)), overrides=[override])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("{limit: null, rounds: null, text: ~, free: null}", (None, 2, None, None)),
        ("{text: 'null', free: \"null\"}", (5, 2, "null", "null")),
    ],
)
def test_null_is_passed_to_a_plugin_option_only_if_its_type_accepts_none(
    directory, settings, expected
):
    (directory / "custom.py").write_text(METHOD_SOURCE)
    (job,) = build_test_plan(
        directory, methods="./custom.py:Custom", settings=settings
    ).jobs.values()
    assert job.spec.method.create_instance().values == expected

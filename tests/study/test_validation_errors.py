"""The error messages of invalid studies."""

import os

import pytest

from harness.errors import UserError
from tests.support.helpers import build_test_plan, run_harness, write_study, write_treebank


@pytest.fixture
def directory(tmp_path):
    write_treebank(tmp_path / "bank")
    return tmp_path


def test_all_errors_are_reported_together_with_the_nearest_names(directory):
    study = write_study(
        directory,
        corpora="[UD_Hungarain-Szeged, ./nowhere]",
        methods="[mtl, aux_st]",
        tasks="[DepRel]",
        seed=3,
        settings="{epoch: 3, dropout: 2}",
        baseline="single",
    )
    output = run_harness("run-grid", study, cwd=directory, status=2)
    for expected in [
        "unknown corpus 'UD_Hungarain-Szeged'; did you mean 'UD_Hungarian-Szeged'?",
        "nowhere does not exist",
        "unknown method 'aux_st'; did you mean 'aux-st'?",
        "unknown task 'DepRel'; did you mean 'deprel'?",
        "unknown key 'seed'; did you mean 'seeds'?",
        "settings: unknown key 'epoch'; did you mean 'epochs'?",
        "settings.dropout: should be less than 1",
        "baseline: 'single' is not among the study's methods",
    ]:
        assert expected in output
    assert len(output.splitlines()) == 8
    assert not (directory / "runs").exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sizes": "[1,000]"}, "sizes: expected 'all' or a whole number from 1 up, not '000'"),
        ({"seeds": "[true]"}, "seeds: should be a valid integer"),
        ({"methods": "[]"}, "methods: is empty"),
        ({"tasks": None}, "tasks: is missing"),
        ({"settings": "{batch_size: 0}"}, "batch_size: should be greater than or equal to 1"),
        ({"settings": "{batch_size: big}"}, "batch_size: should be a valid integer"),
        ({"settings": "{learning_rate: nan}"}, "learning_rate"),
        ({"settings": "3"}, "settings: expected a mapping"),
        ({"comparisons": "[mtl]"}, "expected pairs"),
        ({"models": "ncrf", "settings": "{label_smoothing: 0.1}"}, "no label_smoothing for ncrf"),
        ({"folds": 3, "resample": "true"}, "either folds or resample"),
        ({"few_shot": "true"}, "sized by shots"),
        ({"few_shot": "true", "sizes": None}, "leaves none to meta-train on"),
        ({"shots": "[1, 5]"}, "several ways or shots"),
        ({"source_sizes": "{other: 10}"}, "the name of one source"),
        ({"methods": "maml", "same_script": "true"}, "give 'bank' a script"),
        ({"baseline": "mtl (tuned)"}, "choose from mtl"),
        ({"corpora": "[{path: bank, langauge: x}]"}, "did you mean 'language'"),
        ({"corpora": "[{train: bank/dev.conllu, test: bank/dev.conllu}]"}, "given twice"),
        ({"corpora": "[./bank, {name: bank, path: bank/dev.conllu}]"}, "two different corpora"),
        ({"grids": "[{}, {method: mtl}]"}, "grid 2: unknown key 'method'"),
        ({"grids": "[{}, {settings: {epochs: 2}}]"}, "different settings to one cell"),
        ({"extends": "study.yaml"}, "extends itself"),
        ({"extends": "quik"}, "did you mean 'quick'"),
        ({"sizes": "[1, 2"}, r"line \d: not valid YAML"),
        ({"sizes": "1\ndev_size:\u00a02"}, "line 5 has a no-break space"),
        ({"sizes": "1\nsizes: 2"}, "line 5: 'sizes' is given twice"),
        ({"sizes": "&loop [*loop]"}, "at most 100,000 values"),
        ({"sizes": list(range(1, 500)), "seeds": list(range(500))}, "the limit is 200,000"),
    ],
)
def test_invalid_study_raises_a_specific_error(directory, keys, message):
    with pytest.raises(UserError, match=message):
        build_test_plan(directory, **keys)


def test_every_unreadable_corpus_is_reported(directory):
    for name in "ab":
        (directory / f"{name}.conllu").write_text("nothing\n")
    with pytest.raises(UserError) as raised:
        build_test_plan(directory, corpora="[a.conllu, b.conllu]")
    assert len(raised.value.mistakes) == 2


@pytest.mark.parametrize(
    ("lines", "options", "error_count"),
    [
        ("name: étude", [], 1),
        ("", ["--set=name=étude"], 1),
        ("corpora: [./données, données2]\nmodels: ./modèle.py:Custom", [], 3),
    ],
)
def test_encoding_error_names_the_ascii_locale_as_the_cause(directory, lines, options, error_count):
    write_study(directory, "base")
    (path := directory / "child.yaml").write_text(f"extends: base.yaml\n{lines}", "utf-8")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    errors = run_harness("run-grid", path, *options, cwd=directory, status=2, env=environment)
    assert errors.count("\n") == errors.count("error: ") == error_count
    assert errors.count("PYTHONUTF8=1") == error_count

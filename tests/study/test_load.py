"""Loading a study: scalar types, `extends`, `--set` and `catalogue`."""

import pytest

from harness.study.load import load_study
from harness.study.planner import build_plan
from tests.support.helpers import write_study, write_treebank


@pytest.fixture
def directory(tmp_path):
    write_treebank(tmp_path / "bank")
    return tmp_path


def test_scalars_are_typed_by_the_schema_and_not_by_yaml(directory):
    path = write_study(
        directory,
        corpora="[{path: bank, language: no}]",
        seeds="010",
        settings="{learning_rate: 1e-3}",
    )
    (grid,) = load_study(str(path)).grids
    assert (grid.seeds, grid.settings["learning_rate"]) == ([10], 0.001)
    assert grid.corpora[0].spec.language == "Norwegian"


def test_extends_and_set_apply_to_every_grid(directory):
    grids = "[{sizes: [5]}, {tasks: upos, methods: single, settings: {dropout: 0}}]"
    write_study(directory, "base", settings="{epochs: 2}", grids=grids)
    (child := directory / "elsewhere/child.yaml").parent.mkdir()
    child.write_text("extends: ../base.yaml\nseeds: [7]\n")
    study = load_study(str(child), overrides=["sizes=[20, all]", "settings.patience=1"])
    assert study.name == "child"
    assert [(g.tasks, g.sizes, g.seeds) for g in study.grids] == [
        (["deprel"], [20, "all"], [7]),
        (["upos"], [20, "all"], [7]),
    ]
    assert study.grids[1].settings == {"epochs": 2, "dropout": 0, "patience": 1}
    assert study.grids[0].corpora[0].path == directory / "bank"


def test_named_corpora_are_found_under_data_and_treebanks_share_a_language(directory):
    write_treebank(directory / "data/ud/UD_North_Sami-New")
    write_treebank(directory / "data/UD_North_Sami-Giella")
    (directory / "bank/dev.conllu").rename(directory / "sme_new-ud-test.conllu")
    corpora = "[UD_North_Sami-New, UD_North_Sami-Giella, sme_new-ud-test.conllu]"
    study = load_study(
        str(write_study(directory, corpora=corpora)), data_directory=directory / "data"
    )
    assert [entry.spec.language for entry in study.grids[0].corpora] == ["North Sami"] * 3


def test_catalogue_of_a_child_study_overrides_that_of_its_base(directory):
    write_study(directory, "base", corpora="mine", catalogue="[{name: mine, path: nowhere}]")
    (directory / "child.yaml").write_text(
        "extends: base.yaml\ncatalogue: [{name: mine, path: bank}]"
    )
    assert load_study(str(directory / "child.yaml")).grids[0].corpora[0].path == directory / "bank"


def test_catalogue_applies_to_mappings_and_auxiliary_corpora_and_warns_of_unused_entries(
    directory, caplog
):
    catalogue = "[{name: PMB-Dutch, path: bank/dev.conllu}, {name: mine, path: bank}, {name: mien}]"
    corpora = "[{name: PMB-Dutch, release: 3.0.0, auxiliary: mine}]"
    (grid,) = load_study(str(write_study(directory, corpora=corpora, catalogue=catalogue))).grids
    (entry,) = grid.corpora
    assert (entry.path, entry.auxiliary.path) == (directory / "bank/dev.conllu", directory / "bank")
    assert "'mien'" in caplog.text


def test_unconfirmed_release_under_data_logs_a_warning(directory, caplog):
    study = write_study(directory, corpora="[{name: bank, release: r2.6}]")
    build_plan(load_study(str(study), data_directory=directory))
    assert "may not be release r2.6" in caplog.text

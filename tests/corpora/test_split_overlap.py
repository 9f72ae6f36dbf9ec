"""Test sentences that also occur in the train or dev split, from the planner to the report."""

import json
import shutil
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from harness.cli.app import app
from harness.errors import UserError
from tests.support.helpers import build_test_plan, read_sample_sentences, write_treebank
from tests.support.records import build_record_grid, build_test_report
from tests.support.stores import create_finished_runs


def run_command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split())


@pytest.fixture
def dev_equals_test(tmp_path):
    directory = write_treebank(tmp_path / "bank")
    shutil.copy(directory / "test.conllu", directory / "dev.conllu")
    return directory


def test_planner_rejects_a_dev_set_that_is_mostly_the_test_set(tmp_path):
    directory = write_treebank(tmp_path / "bank")
    (directory / "dev.conllu").write_text("".join(read_sample_sentences()[3:13]))
    with pytest.raises(UserError, match=r"'bank': 7 of 10 .* leave out .* `use: \[train, test\]`"):
        build_test_plan(tmp_path)


@pytest.mark.parametrize(
    "keys",
    [
        {"corpora": "[{path: bank, use: [train, test]}]"},
        {"corpora": "[{path: bank, resplit: true}]"},
        {"corpora": "sample-dutch", "methods": "maml", "sources": "./bank"},
        {"resample": "true"},
        {"folds": 2},
        {"dev_size": 0},
        {"few_shot": "true", "sizes": None, "sources": "sample-dutch"},
    ],
)
def test_planner_accepts_a_grid_that_does_not_use_the_dev_split(dev_equals_test, keys):
    assert build_test_plan(dev_equals_test.parent, **keys).cells


def test_inspect_reports_a_dev_set_that_equals_the_test_set(dev_equals_test):
    output = run_command("inspect", dev_equals_test)
    assert "also in dev: 10" in output
    assert "leave out the dev split" in output
    statistics = json.loads(run_command("inspect", dev_equals_test, "--json"))
    assert (statistics["test_sentences_in_train"], statistics["test_sentences_in_dev"]) == (0, 10)


def test_train_reports_a_train_file_that_equals_the_test_file(tmp_path):
    (directory := tmp_path / "bank").mkdir()
    for split in ("train", "test"):
        (directory / f"{split}.conllu").write_text("".join(read_sample_sentences()[:10]))
    options = "--task=upos", "--set=settings.epochs=1", "--save", tmp_path / "tagger"
    output = run_command("train", directory, *options)
    assert "also in train: 9 of 10" in output
    assert "also in dev: 1 of 10" in output


def test_caption_reports_a_single_repeated_sentence(tmp_path):
    directory = write_treebank(tmp_path / "overlap", train=20, test=100)
    for split in ("train", "dev"):
        with (directory / f"{split}.conllu").open("a") as file:
            file.write(read_sample_sentences()[0])
    create_finished_runs(tmp_path, corpora="./overlap")
    output = run_command("report", "--out", tmp_path / "out")
    for split in ("training", "dev"):
        assert f"The {split} split repeats part of the test set in overlap (" in output


def test_caption_names_the_largest_overlaps():
    shares = [0.002, 0, 0.3, 0.001, 0.02]
    records = [
        replace(record, test_in_train=share)
        for record, share in zip(build_record_grid(5, {"mtl": 0}), shares, strict=True)
    ]
    (table,) = build_test_report(records).tables
    assert "in UD_L2 (30%), UD_L4 (2%), UD_L0 (under 1%) and 1 more." in table.caption
    assert "dev split" not in table.caption

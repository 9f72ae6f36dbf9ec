"""The options, saved taggers and errors of `harness train`."""

import re
import subprocess
import sys
from pathlib import Path

import conllu
import pytest

import harness
from harness.corpora.sentences import get_labels
from harness.errors import UserError
from harness.evaluation.metrics import ACCURACY
from tests.support.cli import TWO_EPOCHS, capture_stdout
from tests.support.helpers import (
    build_test_plan,
    get_cell_jobs,
    read_sample_sentences,
    run_job_in_process,
)

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "method", ["single", "aux-st", "maml", f"{EXAMPLES}/confident.py:Confident"]
)
def test_saved_tagger_equals_the_one_that_a_study_trains(treebank, tmp_path, method):
    settings = "{epochs: 1, iterations: 1}"
    keys = {"methods": method, "settings": settings, "sources": "sample-dutch"}
    (job,) = get_cell_jobs(build_test_plan(treebank.parent, **keys)).values()
    method_options = {"single": [], "maml": ["--source", "sample-dutch"]}
    output = capture_stdout(
        *(
            "train",
            treebank,
            "--task",
            "deprel",
            "--save",
            tmp_path,
            "--method",
            method,
            "--size",
            10,
        ),
        *(
            "--set",
            f"settings={settings}",
            *method_options.get(method, ["--text", treebank / "test.conllu"]),
        ),
    )
    tagged = conllu.parse(capture_stdout("tag", tmp_path, treebank / "test.conllu"))
    predictions = [
        [w["deprel"] for w in sentence if isinstance(w["id"], int)] for sentence in tagged
    ]
    assert predictions == run_job_in_process(job)
    accuracy = ACCURACY.compute_score(get_labels(job.gold), predictions)
    assert f"Accuracy {accuracy:.2f} on 5 test sentences" in output
    assert {path.name for path in tmp_path.iterdir()} == {"tagger.json", "weights.safetensors"}


def test_transductive_method_trains_on_the_text_option_and_not_the_test_set(treebank, tmp_path):
    (tmp_path / "new.txt").write_text("Quokkas sleep here .\nWombats dig\n")
    options = "--method", "aux-st", "--text", tmp_path / "new.txt", "--save", tmp_path / "tagger"
    capture_stdout("train", treebank, "--task", "deprel", *options, *TWO_EPOCHS)
    trained = conllu.parse((treebank / "train.conllu").read_text(encoding="utf-8"))
    train_words = {w["form"] for sentence in trained for w in sentence if isinstance(w["id"], int)}
    expected = train_words | set((tmp_path / "new.txt").read_text().split())
    assert set(harness.load_tagger(tmp_path / "tagger").vocabulary.words) == expected


def test_user_defined_column_can_be_trained_and_tagged(tmp_path):
    (tmp_path / "people.txt").write_text("".join(f"Ann{i} B-PER\nsings O\n\n" for i in range(30)))
    options = "--task", "ner", "--column", "ner=2", "--save", tmp_path / "ner"
    capture_stdout("train", tmp_path / "people.txt", *options)
    assert (
        capture_stdout("tag", tmp_path / "ner", stdin="Ann sings\n") == "Ann\tB-PER\nsings\tO\n\n"
    )
    with pytest.raises(UserError, match="no column for ner"):
        capture_stdout("tag", tmp_path / "ner", stdin=read_sample_sentences()[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "aux-st"], "give it with --text"),
        (["--text", __file__, "--format", "text"], "not transductive"),
        (["--method", "aux-st-ceiling"], "the test set's gold labels"),
        (["--method", "maml"], "give each with --source"),
        (["--source", "sample-dutch"], "no meta-learner"),
        (["--size", 21], "too few training sentences"),
        (["--set", "seeds=[1, 2]"], "exactly 1 cell, but the --set overrides produce 2"),
        (["--model", "ncfr"], "did you mean 'ncrf'"),
    ],
)
def test_train_rejects_invalid_options_before_writing(treebank, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        capture_stdout("train", treebank, "--task", "deprel", "--save", tmp_path / "new", *options)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("text", ["x\tQuokkas\ny\tdig\n", "Quokkas dig\n"])
def test_word_column_applies_to_a_text_with_columns_and_the_tagger_is_saved(tmp_path, text):
    (tmp_path / "bank.txt").write_text("".join(f"N\tAnn{i}\nV\tsings\n\n" for i in range(30)))
    (tmp_path / "new.txt").write_text(text)
    capture_stdout(
        *("train", tmp_path / "bank.txt", "--task", "pos", "--column", "pos=1", "--word-column", 2),
        *("--method", "aux-st-freqbin", "--text", tmp_path / "new.txt", *TWO_EPOCHS),
        *("--save", tmp_path / "tagger", "--set", "keep_taggers=false"),
    )
    assert "Quokkas" in harness.load_tagger(tmp_path / "tagger").vocabulary.words


def test_train_never_overwrites_a_saved_tagger(treebank, tagger_directory):
    with pytest.raises(UserError, match="exists and is not an empty directory"):
        capture_stdout("train", treebank, "--task", "upos", "--save", tagger_directory)


def test_train_and_tag_import_neither_ray_nor_mlflow(treebank, tmp_path):
    script = f"""
import sys, harness
assert len([name for name in sys.modules if name.startswith(("harness", "numpy"))]) == 1
from harness.cli.app import app
app(["train", {str(treebank)!r}, "--task=upos", "--save=t", "--size=2"], standalone_mode=False)
app(["tag", "t"], standalone_mode=False)
assert not {{"ray", "mlflow"}} & set(sys.modules)
"""
    result = subprocess.run(
        [sys.executable, "-c", script], input=b"Hello there\n", cwd=tmp_path, capture_output=True
    )
    assert result.returncode == 0, result.stderr.decode()
    assert re.search(rb"\nHello\t[A-Z]+\nthere\t[A-Z]+\n\n$", result.stdout)

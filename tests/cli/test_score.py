import json
import random
import subprocess
import sys

import pytest
from seqeval.metrics import f1_score, precision_score, recall_score

from harness.errors import UserError
from tests.support.cli import TWO_EPOCHS, capture_stdout
from tests.support.helpers import edit_column
from tests.support.task_corpora import read_column, write_entity_corpus, write_morphology_corpus
from tests.support.ud_scorer import compute_official_counts


def run_score(*arguments):
    return json.loads(capture_stdout("score", *arguments, "--json"))


@pytest.fixture
def entity_files(tmp_path):
    """A gold file, and predictions as conlleval reads them: word, gold label, predicted label."""
    gold, predicted = write_entity_corpus(tmp_path / "news") / "test.txt", tmp_path / "system.txt"
    rng, labels = random.Random(1), ["O", "B-PER", "I-PER", "I-LOC"]
    lines = (
        line and f"{line} {rng.choice(labels) if rng.random() < 0.3 else line.split()[1]}"
        for line in gold.read_text().split("\n")
    )
    predicted.write_text("\n".join(lines))
    return gold, predicted


@pytest.mark.parametrize("task", ["upos", "feats", "lemma", "parse"])
def test_score_equals_the_ud_scorers(tmp_path, task):
    gold = write_morphology_corpus(tmp_path / "verbs") / "test.conllu"
    (predicted := tmp_path / "system.conllu").write_text(gold.read_text())
    for column in 2, 3, 5, 7:
        edit_column(predicted, column, lambda values: values[:30][::-1] + values[30:])
    edit_column(predicted, 6, lambda heads: [head.replace("4", "1") for head in heads])
    correct, total = compute_official_counts(gold, predicted, task)
    assert 0 < correct < total
    scores = run_score(gold, predicted, "--task", task)
    assert scores["score"] == pytest.approx(100 * correct / total)
    assert scores.get("uas") == (80 if task == "parse" else None)


def test_score_equals_seqevals_on_the_last_column(entity_files):
    gold, predicted = (read_column(path, -1) for path in entity_files)
    scores = run_score(*entity_files, "--task=ner")
    expected = [100 * f(gold, predicted) for f in (precision_score, recall_score, f1_score)]
    assert [scores[key] for key in ("precision", "recall", "score")] == pytest.approx(expected)
    assert scores["by_label"]["LOC"]["spans"] == 12
    assert run_score(*entity_files, "--task=ner", "--predicted-column=2")["score"] == 100


def test_score_reads_the_gold_files_column_if_the_layouts_are_equal(tmp_path):
    gold, predicted = tmp_path / "gold.txt", tmp_path / "system.txt"
    gold.write_text("Rome B-ORG B-LOC\nUnited I-ORG O\nwon O O\n\n" * 3)
    predicted.write_text("Rome B-ORG B-LOC\nUnited I-ORG O\nwon B-ORG O\n\n" * 3)
    scores = run_score(gold, predicted, "--task=ner", "--column=ner=2")
    assert (scores["precision"], scores["recall"]) == (50, 100)


@pytest.mark.parametrize(
    ("task", "header"), [("upos", ""), ("xpos", ""), ("lemma", "word lemma{}\n")]
)
def test_score_reads_the_column_that_is_added_to_the_gold_file(tmp_path, task, header):
    gold, predicted = tmp_path / "gold.txt", tmp_path / "system.txt"
    gold.write_text(header.format("") + "Dogs NOUN\nrun VERB\n\n" * 3)
    predicted.write_text(header.format(" output") + "Dogs NOUN NOUN\nrun VERB <unk>\n\n" * 3)
    assert run_score(gold, predicted, "--task", task)["score"] == 50


def test_score_refuses_to_choose_the_gold_column_among_several(tmp_path):
    gold, predicted = tmp_path / "gold.txt", tmp_path / "system.txt"
    gold.write_text("Dogs NOUN\nrun VERB\n\n" * 3)
    predicted.write_text("Dogs NOUN NOUN 0.9\nrun VERB <unk> 0.2\n\n" * 3)
    with pytest.raises(UserError, match=r"column 2 has exactly the gold .* --predicted-column N"):
        run_score(gold, predicted, "--task=upos")


@pytest.mark.parametrize(
    "predictions",
    [{"ner_tags": [1, 0, 1]}, {"output": [1, 0, 1]}, {"predicted_ner": ["B-X", "O", "B-X"]}],
)
def test_score_names_the_integer_labels_of_both_files(tmp_path, predictions):
    gold, predicted = tmp_path / "gold.jsonl", tmp_path / "system.jsonl"
    record = {"tokens": ["Ida", "rows", "home"], "ner_tags": [1, 0, 0]}
    gold.write_text(json.dumps(record))
    predicted.write_text(json.dumps(record | predictions))
    with pytest.raises(UserError, match="--label-names ner="):
        run_score(gold, predicted, "--task=ner")
    scores = run_score(gold, predicted, "--task=ner", "--label-names=ner=O,B-X")
    assert (scores["precision"], scores["recall"]) == (50, 100)


def test_score_refuses_the_gold_column_beside_a_new_one_of_a_narrower_file(tmp_path):
    gold, predicted = tmp_path / "gold.jsonl", tmp_path / "system.jsonl"
    record = {"tokens": ["Ida", "rows"], "ner_tags": [1, 0]}
    gold.write_text(json.dumps(record | {"pos_tags": [7, 8], "chunk_tags": [3, 4]}))
    predicted.write_text(json.dumps(record | {"output": [0, 0]}))
    with pytest.raises(UserError, match=r"has exactly the gold .* --predicted-column N"):
        run_score(gold, predicted, "--task=ner", "--label-names=ner=O,B-X")


@pytest.mark.parametrize("value", ["O,B-X", "ner=O,,B-X", "ner=['O', 'B-X']"])
def test_score_rejects_malformed_label_names(entity_files, value):
    with pytest.raises(UserError, match="expected TASK=A,B"):
        run_score(*entity_files, "--task=ner", f"--label-names={value}")


def test_inspect_and_train_take_label_names(tmp_path):
    records = ({"tokens": ["Ida", f"w{index}"], "tags": [1, 0]} for index in range(20))
    (corpus := tmp_path / "news.jsonl").write_text("\n".join(map(json.dumps, records)))
    arguments = corpus, "--label-names=ner=O,B-X"
    statistics = json.loads(capture_stdout("inspect", *arguments, "--json"))
    assert statistics["labels"] == {"ner": {"B-X": 20, "O": 20}}
    options = "--task=ner", "--model=majority", "--save", tmp_path / "tagger"
    assert "recall 100.00" in capture_stdout("train", *arguments, *options)


def test_score_does_not_import_torch(entity_files):
    command = [sys.executable, "-X", "importtime", "-m", "harness", "score", *entity_files]
    result = subprocess.run([*command, "--task=ner"], capture_output=True, text=True, check=True)
    assert result.stdout.startswith("F1 ")
    assert "harness.evaluation.scoring" in result.stderr
    assert " torch" not in result.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.partition("\n")[2], "sentence 1 .* the same tokenization"),
        (lambda text: text.rstrip().rpartition("\n\n")[0], "has 11 sentences, but .* has 12"),
        (lambda text: text.replace(" O ", "x O "), "words differ .* another text"),
    ],
)
def test_score_rejects_predictions_of_another_text(entity_files, change, message):
    gold, predicted = entity_files
    predicted.write_text(change(predicted.read_text()))
    with pytest.raises(UserError, match=message):
        run_score(gold, predicted, "--task=ner")


@pytest.mark.parametrize(
    ("task", "write_corpus", "metric"),
    [
        ("ner", write_entity_corpus, "F1"),
        ("feats", write_morphology_corpus, "UFeats"),
        ("lemma", write_morphology_corpus, "Lemma accuracy"),
    ],
)
def test_train_prints_the_score_of_what_tag_writes(tmp_path, task, write_corpus, metric):
    corpus, tagger = write_corpus(tmp_path / "corpus"), tmp_path / "tagger"
    output = capture_stdout("train", corpus, "--task", task, "--save", tagger, *TWO_EPOCHS)
    (gold,) = corpus.glob("test.*")
    (predicted := tmp_path / gold.name).write_text(capture_stdout("tag", tagger, gold))
    score = run_score(gold, predicted, "--task", task)["score"]
    assert f"{metric} {score:.2f} on 12 test sentences" in output
    assert not set(predicted.read_text()) & set('∅["')  # neither a label nor a class leaks

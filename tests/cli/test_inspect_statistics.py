"""The corpus statistics that `harness inspect` prints."""

import json
import os

from tests.support.helpers import run_harness


def test_inspect_prints_corpus_statistics_as_json_and_text(tmp_path):
    (tmp_path / "train.txt").write_text("a O\nb B-É\n\nc O\n", encoding="utf-8")
    (tmp_path / "dev.txt").write_text("a _\n")
    (tmp_path / "test.txt").write_text("c O\n\na O\nd O\nb O\n")
    statistics = json.loads(run_harness("inspect", ".", "--column=ner=2", "--json", cwd=tmp_path))
    assert (statistics["sentences"], statistics["words"]) == (5, 8)
    assert (statistics["labels"], statistics["unlabelled"]) == (
        {"ner": {"O": 6, "B-É": 1}},
        {"ner": 1},
    )
    assert statistics["splits"]["test"] == {"sentences": 2, "words": 4, "oov_rate": 25}
    assert statistics["test_sentences_in_train"] == 1

    output = run_harness(
        "inspect", ".", cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    expected = ["25.0%", "also in train: 1", "words 1, ner 2", "ner: 2 labels, scored as spans"]
    assert all(part in output for part in expected)

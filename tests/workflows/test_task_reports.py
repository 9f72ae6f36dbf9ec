"""Studies of `ner`, `feats` and `lemma`, from training to the tables, against official scorers."""

from collections import Counter

import pandas as pd
import pytest
from seqeval.metrics import classification_report
from seqeval.metrics.sequence_labeling import get_entities

from harness.cli.observers import ReportPrinter
from harness.tracking.job_runs import FinishedJob
from harness.workflows.build_report import write_predictions, write_report
from tests.support.helpers import build_test_plan, run_job_in_process
from tests.support.stores import create_planned_runs, save_output
from tests.support.task_corpora import read_column, write_entity_corpus, write_morphology_corpus
from tests.support.ud_scorer import compute_official_counts

GRIDS = """
  - {corpora: ./verbs, tasks: [feats, lemma]}
  - {corpora: ./news, tasks: ner}"""
STUDY = {"corpora": None, "tasks": None, "methods": "single", "sizes": "all", "grids": GRIDS}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """Holds the corpora, and in `out` the report of `hier-bilstm` and `majority`."""
    directory = tmp_path_factory.mktemp("tasks")
    write_morphology_corpus(directory / "verbs")
    write_entity_corpus(directory / "news")
    keys = {"models": "[hier-bilstm, majority]", "settings": "{epochs: 4}"}
    runs, jobs = create_planned_runs(directory, **STUDY, **keys)
    results = (job.bind_inputs(run_job_in_process)("cpu") for job in jobs)
    runs.save_results(
        [FinishedJob(j, r, 1, {"device": "cpu"}) for j, r in zip(jobs, results, strict=True)]
    )
    write_report(runs, ReportPrinter())
    write_predictions(runs)
    return directory


def read_cells(directory, task):
    cells = pd.read_csv(directory / "out/tables/cells.csv", dtype={"job": str})
    return cells[cells["task"] == task].set_index("model")


def find_predictions(directory, cell):
    (path,) = directory.glob(f"out/predictions/{cell.job}.*")
    return path


@pytest.mark.parametrize(("task", "metric"), [("feats", "ufeats"), ("lemma", "lemmas")])
def test_scores_equal_the_ud_scorers(directory, task, metric):
    cells = read_cells(directory, task)
    for cell in cells.itertuples():
        predicted = find_predictions(directory, cell)
        correct, total = compute_official_counts(directory / "verbs/test.conllu", predicted, task)
        assert (cell.metric, cell.correct, cell.words) == (metric, correct, total)
        assert cell.score == cell.accuracy == pytest.approx(100 * correct / total)
    assert cells["score"]["hier-bilstm"] > cells["score"]["majority"]


def test_span_scores_equal_seqevals(directory):
    gold = read_column(directory / "news/test.txt", 1)
    by_label = pd.read_csv(directory / "out/tables/by-label.csv").set_index(["model", "label"])
    for cell in read_cells(directory, "ner").itertuples():
        predicted = read_column(find_predictions(directory, cell), 1)
        report = classification_report(gold, predicted, output_dict=True, zero_division=0)
        rows = {"micro avg": cell} | {t: by_label.loc[cell.Index, t] for t in ("PER", "LOC")}
        for name, row in rows.items():
            expected = [100 * report[name][key] for key in ("precision", "recall", "f1-score")]
            assert [row.precision, row.recall, row.f1] == pytest.approx(expected)
        assert (cell.metric, cell.score, rows["LOC"].spans) == ("f1", cell.f1, 12)


def test_unseen_f1_counts_the_entities_that_training_lacks(directory):
    def read_entities(path):
        pairs = enumerate(zip(read_column(path, 0), read_column(path, 1), strict=True))
        return {
            (index, *entity): " ".join(words[entity[1] : entity[2] + 1])
            for index, (words, labels) in pairs
            for entity in get_entities(labels)
        }

    cell = read_cells(directory, "ner").loc["hier-bilstm"]
    seen = set(read_entities(directory / "news/train.txt").values())
    gold, predicted = (
        {entity for entity, text in read_entities(path).items() if text not in seen}
        for path in (directory / "news/test.txt", find_predictions(directory, cell))
    )
    assert cell.unseen_spans == len(gold) > 0
    assert cell.unseen_f1 == pytest.approx(
        200 * len(gold & predicted) / (len(gold) + len(predicted))
    )
    summary = (directory / "out/tables/summary.md").read_text()
    assert f"| Unseen | {cell.unseen_f1:.2f} |" in summary


@pytest.mark.parametrize("task", ["ner", "feats", "lemma"])
def test_floor_is_the_score_of_majority(directory, task):
    cells = read_cells(directory, task)
    assert cells["floor"].tolist() == pytest.approx([cells["score"]["majority"]] * 2)


@pytest.mark.parametrize(("task", "column"), [("feats", 5), ("lemma", 2)])
def test_majority_predicts_each_words_most_frequent_value(directory, task, column):
    def read_pairs(path):
        sentences = zip(read_column(path, 1), read_column(path, column), strict=True)
        return [pair for words, values in sentences for pair in zip(words, values, strict=True)]

    train = read_pairs(directory / "verbs/train.conllu")
    train = [(word, value) for word, value in train if (task, value) != ("lemma", "_")]
    cell = read_cells(directory, task).loc["majority"]
    for word, predicted in read_pairs(find_predictions(directory, cell)):
        fallback = [word] if task == "lemma" else [value for _, value in train]
        counts = Counter([value for form, value in train if form == word] or fallback)
        assert predicted == counts.most_common(1)[0][0]


def test_caption_counts_the_words_without_a_gold_label(directory):
    summary = (directory / "out/tables/summary.md").read_text()
    lemma_captions = [line for line in summary.split("\n") if line.startswith("Test lemma")]
    assert all("by the UD scorer: 12 test words" in caption for caption in lemma_captions)
    assert summary.count("Without a gold label") == len(lemma_captions) > 0


def test_only_a_cell_that_does_not_beat_the_floor_is_marked(tmp_path, capsys):
    write_entity_corpus(tmp_path / "news")
    keys = {"corpora": "./news", "tasks": "ner", "methods": "[single, freqbin]"}
    runs, (single, other) = create_planned_runs(tmp_path, **keys)
    save_output(runs, single, [["O"] * len(example.words) for example in single.gold])
    save_output(runs, other, [list(example.labels) for example in other.gold])
    write_report(runs, ReportPrinter())
    paths = "tables/summary.md", "tables/by-language.md", "report.html"
    for text in capsys.readouterr().out, *((tmp_path / "out" / p).read_text() for p in paths):
        assert "0.00‡" in text
        assert "100.00‡" not in text
    assert r"0.00\rlap{$^{\ddagger}$}" in (tmp_path / "out/tables/summary.tex").read_text()


@pytest.mark.parametrize(("task", "is_withheld"), [("lemma", True), ("feats", False)])
def test_predicted_lemmas_are_withheld_like_corpus_text(directory, task, is_withheld):
    (job,) = build_test_plan(
        directory, corpora="./verbs", tasks=task, methods="single"
    ).jobs.values()
    predictions = [list(example.words) for example in job.gold]
    output = job.serialize_output(predictions, withhold_text=True)
    assert (job.deserialize_output(output.content) == []) == is_withheld
    assert job.deserialize_output(output.content, output.private_content) == predictions

"""Span labels in any spelling are scored by F1, and other labels among them are errors."""

import pytest
import yaml

from harness.errors import UserError
from harness.study.load import load_study
from harness.study.planner import build_plan

SPELLINGS = {
    "hyphen": ("B-PER", "I-PER", "O"),
    "underscore": ("B_PER", "I_PER", "O"),
    "suffix": ("PER-B", "PER-I", "O"),
    "dash": ("PER_B", "PER_I", "-"),
    "blank": ("B-PER", "I-PER", ""),
    "plain": ("PER", "PER", "O"),
    "tags": ("NN", "NN", "VB"),
    "integers": ("1", "2", "0"),
}


def write_corpus(directory, spelling, last_label=None):
    begin, inside, outside = SPELLINGS[spelling]
    text = "word\ttag\n" + "".join(
        f"Ida{i}\t{begin}\nVoss\t{inside}\nrows\t{outside}\n\n" for i in range(20)
    )
    (directory / f"{spelling}.tsv").write_text(text + f"end\t{last_label}\n" * bool(last_label))
    return f"{spelling}.tsv"


def plan_metrics(directory, corpora, task, **keys):
    study = {"corpora": corpora, "tasks": task, "methods": "single", "seeds": 1} | keys
    (directory / "study.yaml").write_text(yaml.safe_dump(study))
    plan = build_plan(load_study(str(directory / "study.yaml")))
    return [record.primary_metric for record in plan.build_records()]


def test_every_spelling_gives_ner_with_f1_without_columns(tmp_path):
    corpora = [write_corpus(tmp_path, name) for name in list(SPELLINGS)[:6]]
    assert plan_metrics(tmp_path, corpora, "ner") == ["f1"] * 6


def test_plain_types_are_spans_only_if_the_study_says_so(tmp_path):
    plain, keys = write_corpus(tmp_path, "plain"), {"columns": {"term": "tag"}}
    assert plan_metrics(tmp_path, plain, "term", **keys) == ["accuracy"]
    corpora = [plain, write_corpus(tmp_path, "suffix")]
    with pytest.raises(UserError, match=r"plain.tsv, line 2: 'PER' .* in .*suffix.tsv.*term: true"):
        plan_metrics(tmp_path, corpora, "term", **keys)
    assert plan_metrics(tmp_path, corpora, "term", spans={"term": True}, **keys) == ["f1"] * 2


@pytest.mark.parametrize("task", ["ner", "term"])
@pytest.mark.parametrize("label", ["PER", "o", "0", "-"])
def test_one_odd_label_is_an_error_with_its_line(tmp_path, task, label):
    corpus = write_corpus(tmp_path, "hyphen", label)
    with pytest.raises(UserError, match=f"hyphen.tsv, line 82: '{label}' is no span label"):
        plan_metrics(tmp_path, corpus, task, columns={task: 2})


@pytest.mark.parametrize("outside", ["0", "o"])
def test_a_misspelled_outside_label_is_an_error_although_most_words_have_it(tmp_path, outside):
    text = "".join(f"Ida{i} B-PER\nrows {outside}\nhome {outside}\n\n" for i in range(20))
    (tmp_path / "news.txt").write_text(text)
    with pytest.raises(UserError, match=f"news.txt, line 2: '{outside}' is no span label"):
        plan_metrics(tmp_path, "news.txt", "term", columns={"term": 2})


def test_odd_labels_are_allowed_if_the_study_says_so(tmp_path):
    corpus = {"path": write_corpus(tmp_path, "hyphen", "PER"), "spans": {"term": False}}
    assert plan_metrics(tmp_path, [corpus], "term", columns={"term": 2})
    with pytest.raises(UserError, match="spans: unknown task 'term'; did you mean 'terms'"):
        plan_metrics(tmp_path, [corpus], "terms", columns={"terms": 2})


@pytest.mark.parametrize("spelling", ["tags", "integers"])
def test_ner_refuses_a_column_that_has_no_spans(tmp_path, spelling):
    with pytest.raises(UserError, match=f"{spelling}.tsv, line 2: .* is no span label"):
        plan_metrics(tmp_path, write_corpus(tmp_path, spelling), "ner", columns={"ner": 2})


def test_corpus_keys_override_those_at_the_top_of_the_study(tmp_path):
    (tmp_path / "swapped.tsv").write_text("".join(f"B-X\tw{i}\n\n" for i in range(20)))
    swapped = {"path": "swapped.tsv", "word_column": 2, "columns": {"ner": 1}}
    corpora = [write_corpus(tmp_path, "integers"), swapped]
    keys = {"columns": {"ner": "tag"}, "word_column": "word"}
    names = {"ner": ["O", "B-PER", "I-PER"]}
    assert plan_metrics(tmp_path, corpora, "ner", label_names=names, **keys) == ["f1"] * 2

"""Infer which task each column of labels holds, from its name and its labels."""

import re
from collections import Counter
from collections.abc import Mapping

from harness.corpora.formats.patterns import UPOS_LABEL, normalize_name
from harness.corpora.layout import CONLLU_NAMES, Layout
from harness.evaluation.labels import NO_LABEL
from harness.evaluation.spans import OUTSIDE, is_marked_span_label, is_outside
from harness.evaluation.tasks import NER_TASK, TASKS

PREDICTION_PREFIX = "predicted_"  # starts the name of the column that `harness tag` adds
NER_NAME = re.compile(r"(.* )?(ner|ne|entity|entities)( .*)?|namedentity value")
POS_NAME = re.compile(r"(.* )?(pos|postag|posvalue)( tags?)?")
CHUNK_LABEL = re.compile(r"[BI]-(NP|VP)")
MISSPELLED_OUTSIDE_LABELS = ("o", "0")  # errors in a span column, however frequent they are
MAX_PLAIN_TYPE_COUNT = 200
MIN_OUTSIDE_SHARE = 0.25  # a rarer `O` can be a part-of-speech tag
MAX_NESTED_RATIO = 0.25  # of the words in inner spans to those in outer spans


def find_named_tasks(layout: Layout) -> dict[str, int]:
    """Return the index of each column that has a built-in task's name or CoNLL-U name."""
    names = [normalize_name(name) for name in layout.column_names]
    task_columns = {}
    for task in TASKS.values():
        aliases = [task.name, *(task.name + suffix for suffix in ("s", " tag", " tags", "tag"))]
        aliases += [CONLLU_NAMES[task.conllu_column - 1].lower()] if task.conllu_column else []
        if indices := [i for i in layout.label_columns if names[i : i + 1] and names[i] in aliases]:
            task_columns[task.name] = indices[0]
    return task_columns


def infer_tasks(
    layout: Layout, label_counts: Mapping[int, Counter[str]], is_prediction: bool
) -> dict[str, int]:
    """Return a task name for each column of `label_counts`.

    If `is_prediction`, the last of several columns that could hold a task is chosen.
    """
    headers = {i: layout.names[i] if layout.names else "" for i in label_counts}
    names = {index: normalize_name(header) for index, header in headers.items()}
    upos = [index for index, counts in label_counts.items() if _has_upos_labels(counts)]
    span_counts = _count_entity_words(label_counts)
    spans = list(span_counts)
    named_spans = [
        index
        for index, name in names.items()
        if NER_NAME.fullmatch(name) and (index in spans or name == "namedentity value")
    ]
    candidates = {
        "upos": upos,
        NER_TASK: named_spans or _select_outer_spans(span_counts),
        "xpos": [i for i, name in names.items() if POS_NAME.fullmatch(name) and i not in upos],
    }
    tasks = {task: i for task, i in find_named_tasks(layout).items() if i in label_counts}
    for task, indices in candidates.items():
        if unused := [index for index in indices if index not in tasks.values()]:
            tasks.setdefault(task, unused[0])
    if is_prediction:
        tasks |= {task: found[-1] for task, found in (("upos", upos), (NER_TASK, spans)) if found}
        for index, header in headers.items():
            if header.startswith(PREDICTION_PREFIX):
                tasks[header.removeprefix(PREDICTION_PREFIX)] = index
    for index in label_counts.keys() - tasks.values():
        name = names[index].replace(" ", "_")
        is_usable = name.isidentifier() and name not in tasks and name not in TASKS
        tasks[name if is_usable else f"column{index + 1}"] = index
    return dict(sorted(tasks.items(), key=lambda item: item[1]))


def find_unmarked_labels(counts: Counter[str]) -> list[str]:
    # `-` stands for `O` only in a file that has no `O`.
    outside = (OUTSIDE, NO_LABEL) if OUTSIDE in counts else ("-", NO_LABEL)
    return [label for label in counts if not (label in outside or is_marked_span_label(label))]


def has_span_labels(counts: Counter[str]) -> bool:
    """Return whether most of the labels in `counts`, apart from `O`, mark typed spans."""
    marked_count = sum(count for label, count in counts.items() if is_marked_span_label(label))
    unmarked_count = sum(counts[label] for label in find_unmarked_labels(counts))
    has_types = any(len(label) > 1 and is_marked_span_label(label) for label in counts)
    if has_types:
        return marked_count >= unmarked_count - sum(counts[o] for o in MISSPELLED_OUTSIDE_LABELS)
    return "B" in counts and not unmarked_count


def _has_upos_labels(counts: Counter[str]) -> bool:
    labels = counts.keys() - {NO_LABEL}
    return bool(labels) and all(map(UPOS_LABEL.fullmatch, labels))


def _count_entity_words(label_counts: Mapping[int, Counter[str]]) -> dict[int, int]:
    """Count the words in spans, for each column of spans that are not syntactic chunks."""
    word_counts = {}
    for index, counts in label_counts.items():
        has_outside = counts[OUTSIDE] >= MIN_OUTSIDE_SHARE * counts.total()
        is_plain = has_outside and len(counts) <= MAX_PLAIN_TYPE_COUNT
        if (is_plain or has_span_labels(counts)) and not any(map(CHUNK_LABEL.fullmatch, counts)):
            word_counts[index] = sum(n for label, n in counts.items() if not is_outside(label))
    return word_counts


def _select_outer_spans(word_counts: Mapping[int, int]) -> list[int]:
    """Return the first column if any others have far fewer spans, as nested entities do."""
    counts = list(word_counts.values())
    is_outer = all(count <= MAX_NESTED_RATIO * counts[0] for count in counts[1:])
    return list(word_counts)[:1] if is_outer else []

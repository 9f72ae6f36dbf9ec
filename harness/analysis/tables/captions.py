"""Captions, which describe a table's scores, its significance tests and their caveats."""

from collections.abc import Iterable, Iterator, Sequence

from harness.analysis.aggregation import count_distinct, filter_finished, group_by, list_distinct
from harness.analysis.naming import format_size
from harness.analysis.significance import ALPHA, SEED_TEST_SUFFIX, UNTESTED
from harness.analysis.summary import SummaryRow
from harness.analysis.tables.table import FLOOR_MARK, Entry
from harness.evaluation.majority import FLOOR_MODEL
from harness.evaluation.metrics import LEMMAS, METRICS
from harness.evaluation.scoring import UNLABELLED_WORDS
from harness.formatting import format_count
from harness.study.cell_record import CellRecord

MAX_LISTED_NAMES = 6
MAX_OVERLAP_NAMES = 3
TEST_DESCRIPTIONS = {
    "sign-flip": "two-sided paired sign-flip test over languages (n = {n})",
    "corpora-t": "two-sided paired t-test over seeds and test sentences (languages: n = {n}),"
    " which speaks for these corpora only",
    "corpora-t-one-seed": "two-sided paired t-test over test sentences and, as a corpus has only"
    " one seed, languages (n = {n}), which speaks for these corpora only",
}


def build_caption(records: Sequence[CellRecord], notes: Iterable[str]) -> str:
    """Caption a table of the planned `records`. The first of `notes` follows the metric's name."""
    parts = [METRICS[records[0].primary_metric].description, *notes, *_describe_caveats(records)]
    if any(record.demonstration for record in records):
        parts.insert(0, "A demonstration on a tiny model-labelled sample, not a research result.")
    splits = [
        f"{split} ({format_count(count_distinct(group, 'corpus'), 'corpus', 'corpora')})"
        for split, group in group_by(records, "split").items()
    ]
    return " ".join([*parts, f"Splits: {'; '.join(splits)}."])


def describe_seeds(
    records: Sequence[CellRecord], has_deviations: bool = True, group_field: str = "corpus"
) -> str:
    """Describe the number of seeds for each value of `group_field`.

    The field matters for few-shot cells, whose seeds hold out different corpora.
    """
    groups = group_by(filter_finished(records), f"{group_field} model label size ways").values()
    seed_range = format_range([count_distinct(group, "seed") for group in groups] or [0])
    if has_deviations and seed_range != "1":
        return f"mean ± standard deviation over {seed_range} seeds"
    suffix = " for each corpus" if count_distinct(records, "seed") > 1 else ""
    return f"one seed{suffix}" if seed_range == "1" else f"{seed_range} seeds{suffix}"


def describe_tests(rows: Sequence[SummaryRow], records: Sequence[CellRecord]) -> Iterator[str]:
    """Yield sentences about the significance tests of `rows`, which all have a baseline."""
    by_test = group_by(rows, lambda row: row.test.removesuffix(SEED_TEST_SUFFIX))
    descriptions = []
    for test, template in TEST_DESCRIPTIONS.items():
        if test in by_test:
            language_range = format_range(list_distinct(by_test[test], "language_count"))
            descriptions.append(
                template.format(n=language_range).replace(" (languages: n = 1)", "")
            )
    if descriptions:
        count = format_range([row.comparison_count for row in rows if row.comparison_count])
        level = f"p ≤ {ALPHA}, Holm-corrected over the {count} comparisons of the task at a size"
        if count == "1":
            level = f"p ≤ {ALPHA}, in the only comparison at its size (so Holm changes nothing)"
        yield f"*: {level}; {'; or '.join(descriptions)}."
    if any(row.test.endswith(SEED_TEST_SUFFIX) for row in rows):
        yield "Where corpora share an initialisation, a t-test over seeds must agree."
    if "corpora-t" in by_test and _has_resampled_splits(records):
        yield "Overlapping splits get Nadeau and Bengio's correction."
    if underpowered := [row for row in rows if row.smallest_p_holm > ALPHA]:
        lower_bound = min(row.smallest_p_holm for row in underpowered)
        yield (
            f"No star is possible{_describe_subset(underpowered, rows)}: with so few languages the"
            f" corrected p cannot fall below {lower_bound:.3f}."
        )
    if untested := by_test.get(UNTESTED.test):
        yield (
            f"No star is possible{_describe_subset(untested, rows)}: a test needs a second seed or"
            " language, and test sentences that vary."
        )


def describe_floor(entries: Iterable[Entry], records: Sequence[CellRecord]) -> Iterator[str]:
    """Explain `FLOOR_MARK`, if one of `entries` has it."""
    if any(FLOOR_MARK in entry.marks for entry in entries):
        failure_count = sum(record.fails_floor for record in records)
        yield (
            f"{FLOOR_MARK}: it has a cell that does not beat {FLOOR_MODEL}, each word's most"
            f" frequent training label ({failure_count:,} of {format_count(len(records), 'cell')})."
        )


def describe_sources(sources: Sequence[str]) -> Iterator[str]:
    if sources:
        names = sources if len(sources) == 1 else [f"({i}) {s}" for i, s in enumerate(sources, 1)]
        yield f"Published: as printed in {'; '.join(names)}, from its own data, runs and tests."


def format_source_label(source: str, sources: Sequence[str]) -> str:
    return "Published" if len(sources) == 1 else f"Published ({sources.index(source) + 1})"


def format_range(values: Sequence[int]) -> str:
    low, high = min(values), max(values)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _has_resampled_splits(records: Sequence[CellRecord]) -> bool:
    return len(group_by(records, "corpus test_set")) > count_distinct(records, "corpus")


def _describe_caveats(records: Sequence[CellRecord]) -> Iterator[str]:
    if unfinished_count := len(records) - len(filter_finished(records)):
        yield f"Unfinished: {unfinished_count:,} of {format_count(len(records), 'cell')}."
    yield from _describe_unlabeled_words(records)
    if tuned_labels := list_distinct((record for record in records if record.tuned), "label"):
        all_tuned = all(record.tuned for record in records)
        suffix = "" if all_tuned else f" for {_join_names(tuned_labels)}"
        yield f"Settings were tuned on dev data{suffix}."
    initialized = (record for record in records if record.initialization_job_id)
    groups = group_by(initialized, "initialization_job_id").values()
    if any(count_distinct(group, "seed") > 1 for group in groups):
        yield "Seeds share a meta-trained initialisation, whose own noise is not counted."
    elif (
        any(count_distinct(group, "corpus") > 1 for group in groups)
        and count_distinct(records, "seed") == 1
    ):
        yield "Corpora share a meta-trained initialisation, whose own noise one seed cannot show."
    for split, field in (("training", "test_in_train"), ("dev", "test_in_dev")):
        if corpora := _format_overlaps(records, field):
            yield f"The {split} split repeats part of the test set in {corpora}."


def _describe_unlabeled_words(records: Sequence[CellRecord]) -> Iterator[str]:
    counts = {
        (record.corpus, record.test_set): int(record.metrics[UNLABELLED_WORDS])
        for record in records
        if record.metrics.get(UNLABELLED_WORDS)
    }
    if counts:
        effect = "not scored"
        if records[0].primary_metric == LEMMAS.name:
            effect = "counted as correct, as by the UD scorer"
        words = format_count(sum(counts.values()), "test word")
        yield f"Without a gold label, and {effect}: {words}."


def _format_overlaps(records: Sequence[CellRecord], field: str) -> str:
    """List the corpora whose `field` is positive, in descending order of its value."""
    overlapping = group_by((record for record in records if getattr(record, field) > 0), "corpus")
    shares = {corpus: max(list_distinct(group, field)) for corpus, group in overlapping.items()}
    names = [
        f"{corpus} ({shares[corpus]:.0%})" if shares[corpus] >= 0.01 else f"{corpus} (under 1%)"
        for corpus in sorted(shares, key=lambda corpus: -shares[corpus])
    ]
    return _join_names(names, MAX_OVERLAP_NAMES)


def _describe_subset(subset: Sequence[SummaryRow], rows: Sequence[SummaryRow]) -> str:
    """Return " for ..." with the names of `subset`, or "" if it is all of `rows`."""
    if len(subset) == len(rows):
        return ""
    blocks, names = group_by(rows, "group size ways"), list[str]()
    for (group, size, ways), selected in group_by(subset, "group size ways").items():
        block_name = group or f"N = {format_size(size, ways)}"
        if len(selected) == len(blocks[group, size, ways]):
            names.append(block_name)
        else:
            names += [f"{row.method} at {block_name}" for row in selected]
    return f" for {_join_names(names)}"


def _join_names(names: Sequence[str], limit: int = MAX_LISTED_NAMES) -> str:
    omitted_count = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {omitted_count} more" if omitted_count > 0 else "")

"""The `inspect` command, which prints the statistics of a corpus."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harness.cli import column_options, options
from harness.cli.terminal import console, print_rows
from harness.formatting import format_count
from harness.gc_tuning import raise_gc_threshold

MAX_LISTED_LABELS = 20
MAX_LISTED_WORDS = 12


def run_command(
    path: Annotated[Path, Argument(help="A corpus: one file or a directory.")],
    columns: column_options.TaskColumns = None,
    word_column: column_options.WordColumn = None,
    label_names: column_options.LabelNames = None,
    as_json: Annotated[bool, Option("--json", help="Print every count, as JSON.")] = False,
    verbose: options.Verbose = False,
) -> None:
    """Show what is read from a corpus: its layout, first sentence, splits and labels."""
    raise_gc_threshold()
    from harness.workflows.inspect_corpus import inspect_corpus

    column_spec = column_options.build_column_spec(columns, word_column, label_names)
    statistics = inspect_corpus(path, column_spec)
    if as_json:
        print(json.dumps(statistics, indent=2))
    else:
        _print_statistics(statistics)


def _print_statistics(statistics: dict[str, Any]) -> None:
    print_line = partial(console.print, soft_wrap=True)
    previous_layout = None
    for file in statistics["files"]:
        sentences = format_count(file["sentences"], "sentence")
        words = format_count(file["words"], "word")
        print_line(f"{file['path']} ({file['format']}): {sentences}, {words}")
        if file["layout"] != previous_layout:
            print_line(f"  {_describe_layout(previous_layout := file['layout'])}")
    for note in statistics["notes"]:
        print_line(f"note: {note}", style="yellow")

    _print_first_sentence(statistics["files"][0]["first_sentence"])

    print_line(f"\nSplit: {statistics['split']}", style="bold")
    rows = [
        (name, f"{split['sentences']:,}", f"{split['words']:,}", _format_rate(split["oov_rate"]))
        for name, split in statistics["splits"].items()
    ]
    print_rows(("Split", "Sentences", "Words", "Out of vocabulary"), rows, name_column_count=1)
    for name in ("train", "dev"):
        overlap_count = statistics[f"test_sentences_in_{name}"]
        style = "yellow" if overlap_count else ""
        print_line(f"Test sentences that are also in {name}: {overlap_count:,}", style=style)

    for task, counts in statistics["labels"].items():
        heading = f"\n{task}: {format_count(len(counts), 'label')}"
        heading += ", scored as spans" * (task in statistics["span_tasks"])
        if unlabeled_count := statistics["unlabelled"][task]:
            heading += f"; {format_count(unlabeled_count, 'word')} without one"
        print_line(heading, style="bold")
        entries = [f"{label} {count:,}" for label, count in counts.items()][:MAX_LISTED_LABELS]
        if len(counts) > MAX_LISTED_LABELS:
            entries.append(f"and {len(counts) - MAX_LISTED_LABELS:,} more")
        if entries:
            console.print(", ".join(entries))


def _describe_layout(layout: dict[str, Any]) -> str:
    def describe_column(reference: int | str) -> str:
        number = int(str(reference).partition(".")[0])
        name = "".join(layout["header"][number - 1 : number])
        return f"{reference} ({name})" if name else str(reference)

    roles = [("words", layout["word_column"]), ("word ids", layout["word_id_column"])]
    roles += [("sentence ids", number) for number in layout["sentence_id_columns"]]
    roles += layout["columns"].items()
    columns = ", ".join(f"{role} {describe_column(column)}" for role, column in roles if column)
    unit = "sentence" if layout["sentence_per_line"] else "word"
    delimiter = f", delimiter {layout['delimiter']!r}" if layout["delimiter"] else ""
    markers = " or ".join(map(repr, layout["comment_markers"]))
    comments = f", comments after {markers}" if markers else ""
    return f"a {unit} a line{delimiter}{comments}; columns: {columns}"


def _print_first_sentence(sentence: dict[str, Any]) -> None:
    words, labels = sentence["words"], sentence["labels"]
    console.print(f"\nFirst sentence, from line {sentence['line']:,}", style="bold")
    rows = list(zip(words, *labels.values(), strict=True))[:MAX_LISTED_WORDS]
    print_rows(("Word", *labels), rows, name_column_count=1 + len(labels))
    if len(words) > MAX_LISTED_WORDS:
        console.print(f"and {len(words) - MAX_LISTED_WORDS:,} more")


def _format_rate(percentage: float | None) -> str:
    return "" if percentage is None else f"{percentage:.1f}%"

"""The `score` command, which scores any system's predictions."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli import column_options, options
from harness.evaluation.tasks import TASKS
from harness.formatting import format_count


def run_command(
    gold: Annotated[Path, Argument(help="The file with the gold labels.")],
    predicted: Annotated[Path, Argument(help="The same sentences with a system's labels.")],
    task: Annotated[str, Option(help=f"{', '.join(TASKS)}, or a named --column.")],
    columns: column_options.TaskColumns = None,
    predicted_column: Annotated[
        str | None,
        Option(metavar="N", help="The column of PREDICTED to score.", show_default="detected"),
    ] = None,
    word_column: column_options.WordColumn = None,
    label_names: column_options.LabelNames = None,
    as_json: Annotated[bool, Option("--json", help="Print every score, as JSON.")] = False,
    verbose: options.Verbose = False,
) -> None:
    """Score a file of predictions against a gold file, with the task's standard metrics."""
    from harness.cli.scores import print_scores, print_span_types
    from harness.workflows.score_predictions import score_predictions

    column_spec = column_options.build_column_spec(columns, word_column, label_names)
    predicted_reference = column_options.parse_column(predicted_column)
    result = score_predictions(gold, predicted, task, column_spec, predicted_reference)
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
        return
    sentences = format_count(result.sentence_count, "sentence")
    print_scores(result.task, result.scores.values, sentences)
    if result.scores.span_counts:
        print_span_types(result.scores.span_counts)

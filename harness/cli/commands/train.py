"""The `train` command, which trains and saves one tagger."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli import column_options, options
from harness.evaluation.tasks import TASKS
from harness.formatting import format_count
from harness.gc_tuning import raise_gc_threshold
from harness.workflows.request import Device, TrainRequest


def run_command(
    corpus: Annotated[str, Argument(help="A corpus: a name, a directory or a file.")],
    task: Annotated[str, Option(help=f"{', '.join(TASKS)}, or a named --column.")],
    save_directory: Annotated[
        Path, Option("--save", metavar="DIR", help="A new directory for the tagger.")
    ],
    model: Annotated[str, Option(help="A name, or ./file.py:Class.")] = "hier-bilstm",
    method: Annotated[str, Option(help="A name, or ./file.py:Class.")] = "single",
    text_path: Annotated[
        Path | None,
        Option("--text", metavar="FILE", help="The text to be tagged, for a transductive method."),
    ] = None,
    text_format: options.TextFormat = None,
    sources: Annotated[
        list[str] | None,
        Option("--source", metavar="CORPUS", help="A source corpus, for a meta-learner."),
    ] = None,
    size: Annotated[str, Option(metavar="N", help="The number of training sentences.")] = "all",
    seed: Annotated[
        int, Option(metavar="N", help="The seed for the sample, weights and batch order.")
    ] = 1,
    columns: column_options.TaskColumns = None,
    word_column: column_options.WordColumn = None,
    label_names: column_options.LabelNames = None,
    data_directory: options.DataDirectory = None,
    overrides: options.Overrides = None,
    device: options.TrainingDevice = Device.auto,
    verbose: options.Verbose = False,
) -> None:
    """Train one tagger, and save it for `harness tag`."""
    raise_gc_threshold()
    from harness.cli.observers import TrainPrinter
    from harness.cli.scores import print_floor_warning, print_scores
    from harness.evaluation.majority import FLOOR_MODEL
    from harness.workflows.train_tagger import train_tagger

    request = TrainRequest(
        corpus=corpus,
        task=task,
        save_directory=save_directory,
        model=model,
        method=method,
        size=size,
        seed=seed,
        sources=sources or (),
        text_path=text_path,
        text_format=text_format,
        columns=dict(map(column_options.parse_task_column, columns or ())),
        word_column=column_options.parse_column(word_column),
        label_names=dict(map(column_options.parse_label_names, label_names or ())),
        data_directory=data_directory,
        overrides=overrides or (),
        device=device.value,
    )
    result = train_tagger(request, TrainPrinter())
    sentences = format_count(result.test_sentence_count, "test sentence")
    print_scores(result.task, result.scores, f"{sentences} (split: {result.split_description})")
    if model != FLOOR_MODEL:
        print_floor_warning(result.scores)

"""The `tag` command, which labels a file or standard input with a saved tagger."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli import column_options, options
from harness.gc_tuning import raise_gc_threshold
from harness.workflows.request import Device, TagRequest


def run_command(
    tagger_directory: Annotated[Path, Argument(metavar="MODEL_DIR", help="A saved tagger.")],
    file: Annotated[Path, Argument(help="The file to tag; - is standard input.")] = Path("-"),
    input_format: options.TextFormat = None,
    label_column: Annotated[
        str | None,
        Option(
            "--column",
            metavar="N",
            help="The column to write: a number, a name, or a key such as MISC.ner.",
            show_default="the task's in CoNLL-U, else a new one",
        ),
    ] = None,
    word_column: column_options.WordColumn = None,
    trust_code: Annotated[
        bool, Option("--trust-code", help="Run the user-defined Python code that a tagger has.")
    ] = False,
    encoder_directory: Annotated[
        Path | None,
        Option(
            "--encoder",
            metavar="DIR",
            help="The encoder directory, if its path differs from the one used in training.",
        ),
    ] = None,
    device: Annotated[Device, Option(help="The device to run the network on.")] = Device.auto,
    verbose: options.Verbose = False,
) -> None:
    """Tag a corpus file or tokenised text, and write it to standard output in its format."""
    raise_gc_threshold()
    from harness.workflows.tag_file import tag_file

    request = TagRequest(
        tagger_directory=tagger_directory,
        input_path=file,
        input_format=input_format,
        label_column=column_options.parse_column(label_column),
        word_column=column_options.parse_column(word_column),
        trust_code=trust_code,
        encoder_directory=encoder_directory,
        device=device.value,
    )
    output = sys.stdout.buffer
    with redirect_stdout(sys.stderr):  # what a user's code prints stays out of the result
        for content in tag_file(request):
            output.write(content)
            output.flush()

"""The `fetch` command, which downloads corpora and encoders into the cache."""

from typing import Annotated

from typer import Argument, Option

from harness.cli import options
from harness.cli.terminal import console
from harness.formatting import format_count


def run_command(
    name: Annotated[
        str, Argument(metavar="STUDY|CORPUS", help="A study, or a corpus such as UD_Tamil-TTB.")
    ],
    release: Annotated[
        str | None,
        Option(metavar="TAG", help="For a corpus: its release.", show_default="the pinned one"),
    ] = None,
    verbose: options.Verbose = False,
) -> None:
    """Download official corpora, and a study's encoders, into the cache before a run."""
    from harness.workflows.fetch_data import fetch_data

    result = fetch_data(name, release)
    for location in result.encoder_locations:
        console.print(f"Ready: the encoder {location}", soft_wrap=True)
    if (corpus_count := len(result.corpus_directories)) == 1:
        console.print(f"Ready in {result.corpus_directories[0]}", soft_wrap=True)
    elif corpus_count:
        console.print(f"Ready: {format_count(corpus_count, 'corpus', 'corpora')}")
    elif not result.encoder_locations:
        console.print(f"{name} needs no download")

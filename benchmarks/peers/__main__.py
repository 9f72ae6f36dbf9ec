"""Time `hier-bilstm`, spaCy, UDPipe, Flair and CRFsuite, on one core, in one run.

Prints Markdown tables. Times are CPU seconds.
"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from pathlib import Path

import conllu

from benchmarks.markdown_table import print_header, print_row
from benchmarks.peers import samples
from benchmarks.peers.processes import HARNESS, ProcessRunner
from benchmarks.peers.treebank import compute_accuracy, compute_las
from harness.corpora.formats.reader import read_document

SYSTEMS = [HARNESS, "spaCy", "UDPipe", "Flair", "CRFsuite"]
PARSERS = [HARNESS, "spaCy", "UDPipe"]
TIMED_EPOCHS = {100: 5, 1_000: 2, 10_000: 1}  # by the number of sentences
CELL_SIZES = 100, 1_000
TAGGING_DEV_SIZE = 100


def benchmark_training(args, runner, scratch):
    train, dev, test = samples.sample_splits(args.large, max(TIMED_EPOCHS))
    warm_up_cell = samples.write_warm_up_cell(scratch / "warm-up", train, dev, test)
    runs = [
        (samples.write_sentences(scratch / f"{size}.conllu", train[:size]), epochs)
        for size, epochs in TIMED_EPOCHS.items()
    ]
    results = {
        name: runner.call_function(name, "time_epochs", warm_up_cell, runs)[0]
        for name in args.systems
    }
    rows = []
    for index, size in enumerate(TIMED_EPOCHS):
        seconds = {name: result[index] for name, result in results.items()}
        speeds = [f"{samples.count_words(train[:size]) / s:,.0f}" for s in seconds.values()]
        rows.append([f"{size:,}", *speeds, format_speedup(seconds)])
    title = f"Training words/s on {args.large.name}, at batch 32 for those that have batches"
    print_table(title, ["Sentences", *args.systems, "Lead"], rows)


def time_cells(args, runner, scratch, modules):
    """Yield each cell's row names, directory and seconds by system. `modules` is by system."""
    directories = {}
    for path in args.cells:
        train, dev, test = samples.sample_splits(path, max(CELL_SIZES))
        for size in CELL_SIZES:
            directory = samples.write_cell(scratch / str(len(directories)), train[:size], dev, test)
            directories[path.name, f"{size:,}"] = directory
    warm_up_cell = samples.write_warm_up_cell(scratch / "warm-up", train, dev, test)
    cells = list(directories.values())
    results = {
        name: runner.call_function(module, "time_cells", name, warm_up_cell, cells)[0]
        for name, module in modules.items()
    }
    for index, (row_names, directory) in enumerate(directories.items()):
        yield row_names, directory, {name: result[index] for name, result in results.items()}


def benchmark_cells(args, runner, scratch):
    rows, modules = [], {name: name for name in args.systems}
    for row_names, directory, seconds in time_cells(args, runner, scratch, modules):
        corpus, entries, command_time = directory / "corpus", [], ""
        for name in seconds:
            accuracy = compute_accuracy(corpus / "test.conllu", directory / f"{name}.conllu")
            entries.append(f"{seconds[name]:.1f} s, {accuracy:.2f}")
        if HARNESS in seconds:
            usage = runner.run_harness(
                "train", corpus, "--task=upos", "--save", directory / "saved"
            )
            command_time = f"{usage.cpu_seconds:.1f} s"
        rows.append([*row_names, *entries, format_speedup(seconds), command_time])
    title = "A whole UPOS cell in a warm process: time, and test accuracy"
    header = ["Treebank", "Sentences", *args.systems, "Lead", "`harness train` process"]
    print_table(title, header, rows)


def benchmark_linear_cells(args, runner, scratch):
    rows, modules = [], {HARNESS: f"{HARNESS}_linear", "CRFsuite": "CRFsuite"}
    for row_names, directory, seconds in time_cells(args, runner, scratch, modules):
        gold_path, entries = directory / "corpus/test.conllu", []
        for name in seconds:
            accuracy = compute_accuracy(gold_path, directory / f"{name}.conllu")
            entries.append(f"{seconds[name]:.2f} s, {accuracy:.2f}")
        rows.append([*row_names, *entries, format_speedup(seconds)])
    title = "A whole UPOS cell of a linear CRF in a warm process: time, and test accuracy"
    print_table(title, ["Treebank", "Sentences", "`feature-crf`", "CRFsuite", "Lead"], rows)


def benchmark_parsing(args, runner, scratch):
    rows, modules = [], {name: f"{name}_parser" for name in PARSERS if name in args.systems}
    for row_names, directory, seconds in time_cells(args, runner, scratch, modules):
        gold_path, entries = directory / "corpus/test.conllu", []
        for name in seconds:
            las = compute_las(gold_path, directory / f"{name}.conllu")
            entries.append(f"{seconds[name]:.1f} s, {las:.2f}")
        rows.append([*row_names, *entries, format_speedup(seconds)])
    title = "A whole parsing cell in a warm process: time, and test LAS"
    print_table(title, ["Treebank", "Sentences", *modules, "Lead"], rows)


def benchmark_tagging(args, runner, scratch):
    """Time each system after it trains for an epoch on other sentences of the same treebanks."""
    text, held_out = samples.split_text(args.text, args.words)
    train, dev = held_out[TAGGING_DEV_SIZE:], held_out[:TAGGING_DEV_SIZE]
    texts = {"tenth": text[::10], "whole": text}
    for text_name, sentences in texts.items():
        samples.write_cell(scratch / text_name, train, dev, sentences)
    rows, seconds = [], {}
    for name in args.systems:
        model_path, corpus = scratch / name, scratch / "tenth/corpus"
        if name == HARNESS:
            options = "--task=upos", "--set=settings.epochs=1", "--save", model_path
            runner.run_harness("train", corpus, *options)
        else:
            runner.call_function(name, "train_model", corpus, model_path, 1)
        for text_name in texts if name == HARNESS else ["whole"]:
            directory = scratch / text_name
            input_path, output_path = directory / "text.conllu", directory / f"{name}.conllu"
            if name == HARNESS:
                usage = runner.run_harness("tag", model_path, input_path, stdout_path=output_path)
            else:
                _, usage = runner.call_function(
                    name, "tag_file", model_path, input_path, output_path
                )
            seconds[name] = usage.cpu_seconds
            rows.append(
                [
                    name,
                    f"{samples.count_words(texts[text_name]):,}",
                    f"{usage.cpu_seconds:.1f}",
                    f"{usage.peak_megabytes:,.0f}",
                    f"{compute_accuracy(directory / 'corpus/test.conllu', output_path):.1f}",
                ]
            )
    title = f"Tagging CoNLL-U, whole process, after one epoch on {len(train):,} sentences"
    print_table(title, ["System", "Words", "Seconds", "Peak MB", "Accuracy"], rows)
    print(f"Lead: {format_speedup(seconds)}\n")


def benchmark_reading(args, runner, scratch):
    sentences = itertools.islice(samples.iter_distinct_sentences(args.text), args.sentences)
    path = samples.write_sentences(scratch / "text.conllu", sentences)

    def read_with_harness():
        return samples.count_words(read_document(path).sentences)

    def read_with_conllu():
        with path.open(encoding="utf-8") as file:
            return sum(type(t["id"]) is int for tokens in conllu.parse_incr(file) for t in tokens)

    rows, seconds = [], {}
    for name, read_file in {HARNESS: read_with_harness, "conllu": read_with_conllu}.items():
        start_time = time.process_time()
        word_count = read_file()
        seconds[name] = time.process_time() - start_time
        rows.append([name, f"{word_count:,}", f"{seconds[name]:.1f}"])
    title = f"Reading {args.sentences:,} sentences of CoNLL-U"
    print_table(title, ["Reader", "Words", "Seconds"], rows)
    print(f"Lead: {format_speedup(seconds)}\n")


def format_speedup(seconds):
    """Format the speedup of harness over the fastest peer, given `seconds` by system."""
    peer_seconds = [value for name, value in seconds.items() if name != HARNESS]
    if not peer_seconds or HARNESS not in seconds:
        return ""
    return f"{min(peer_seconds) / seconds[HARNESS]:.1f}×"


def print_table(title, header, rows):
    print(f"\n### {title}")
    print_header(*header)
    for row in rows:
        print_row(*row)


BENCHMARKS = {
    "training": benchmark_training,
    "cells": benchmark_cells,
    "linear": benchmark_linear_cells,
    "parsing": benchmark_parsing,
    "tagging": benchmark_tagging,
    "reading": benchmark_reading,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    add, path = parser.add_argument, lambda text: Path(text).absolute()
    add("--python", type=path, default=".venv-peers/bin/python", help="the peers' interpreter")
    add("--large", type=path, required=True, help="a treebank with 10,000 training sentences")
    add("--cells", type=path, required=True, nargs="+", help="treebanks with 1,000 sentences")
    add("--text", type=path, required=True, nargs="+", help="treebanks to tag and read, in order")
    add("--words", type=int, default=1_000_000, help="the number of words to tag")
    add("--sentences", type=int, default=100_000, help="the number of sentences to read")
    add("--parts", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    add("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    args = parser.parse_args()

    if hasattr(os, "sched_setaffinity"):  # child processes inherit the affinity
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for name in args.parts:
        start_time = time.perf_counter()
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](args, ProcessRunner(args.python, Path(scratch)), Path(scratch))
        print(f"{name} took {time.perf_counter() - start_time:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()

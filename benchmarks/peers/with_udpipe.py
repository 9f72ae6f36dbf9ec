"""UDPipe 1 with its default tagger, without lemmas, XPOS and features.

It runs 10 iterations instead of 20, which halves its time and costs little on dev data.
"""

import itertools
import subprocess
import sys
from pathlib import Path

import psutil
from ufal.udpipe import (
    InputFormat,
    Model,
    Pipeline,
    ProcessingError,
    Sentence,
    Sentences,
    Trainer,
)

UPOS_ONLY = ";".join(
    f"{verb}_{field}=0" for verb in ("use", "provide") for field in ("lemma", "xpostag", "feats")
)
EPOCH_LOG_PREFIXES = ("Training tagger", "Iteration")


def parse_sentences(text):
    reader, sentence = InputFormat.newConlluInputFormat(), Sentence()
    reader.setText(text)
    while reader.nextSentence(sentence):
        yield sentence
        sentence = Sentence()


def read_corpus(path):
    return Sentences(list(parse_sentences(path.read_text("utf-8"))))


def fit_model(sentences, heldout, epochs, parser="none"):
    error, options = ProcessingError(), f"{UPOS_ONLY};iterations={epochs}"
    model = Trainer.train("morphodita_parsito", sentences, heldout, "none", options, parser, error)
    if error.occurred():
        raise RuntimeError(error.message)
    return model


def time_epoch(train_path, epochs):
    """Time a child process by its log lines, because training is a single call."""
    command = [sys.executable, "-m", __name__, train_path, str(epochs)]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        cpu_times = [
            sum(child.cpu_times()[:2])
            for line in child.stderr
            if line.startswith(EPOCH_LOG_PREFIXES)
        ]
    return (cpu_times[epochs] - cpu_times[0]) / epochs


def train_model(train_path, dev_path, model_path, epochs=10, parser="none"):
    """Train, and keep the epoch that is best on `dev_path`."""
    model = fit_model(read_corpus(train_path), read_corpus(dev_path), epochs, parser)
    model_path.write_bytes(model)
    return load_model(model_path)


def load_model(model_path):
    return Model.load(str(model_path))


def tag_file(model, input_path, output_path, parser=Pipeline.NONE):
    """Tag in chunks, as `udpipe --immediate` does, so that memory usage is bounded."""
    pipeline = Pipeline(model, "conllu", Pipeline.DEFAULT, parser, "conllu")
    with input_path.open(encoding="utf-8") as file, output_path.open("w", encoding="utf-8") as out:
        while chunk := file.read(2**16):
            chunk += file.readline() + "".join(itertools.takewhile("\n".__ne__, file))
            out.write(pipeline.process(chunk))


if __name__ == "__main__":
    fit_model(read_corpus(Path(sys.argv[1])), Sentences(), int(sys.argv[2]))

"""Time the training of each model and of its plain PyTorch form, on one core, in one run.

python -m benchmarks.training CORPUS... [--models hier-bilstm] [--sentences 100] [--device cuda]
"""

import argparse
import itertools
from pathlib import Path

from benchmarks.markdown_table import print_header, print_row
from benchmarks.plain.plain_batch import PlainBatch, encode_example
from benchmarks.plain.plain_networks import PLAIN_NETWORKS, build_plain_copy
from benchmarks.timing import generate_random_vectors, measure_median_seconds, read_train_examples
from harness.models.built_in import MODELS
from harness.models.settings import Settings
from harness.training.devices import configure_torch, describe_environment
from harness.training.trainer import TaggerSpec, Trainer


class PlainTrainer(Trainer):
    """Trains the plain network with the same loop, optimizer and batches."""

    def __init__(self, spec, data, device):
        super().__init__(spec, data, device)
        tagger = self.tagger
        tagger.network = build_plain_copy(spec.model.name, tagger.network, tagger.vocabulary)
        self.sentences = [
            encode_example(example, tagger.vocabulary, tagger.vector_table)
            for example in data["upos"]
        ]

    def compute_loss(self, task, rows):
        network = self.tagger.network
        sentences = [self.sentences[row] for row in rows]
        return network(PlainBatch(sentences, like=next(network.parameters())))


def measure_words_per_second(model, examples, epochs, device):
    """Return the median epoch's speed by default, in float32, and for the plain network."""
    vectors = generate_random_vectors(examples) if model.needs_vectors else None
    values = {"batch_size": 32} | model.defaults | {"epochs": epochs + 1}
    functions = []
    for trainer_class, mixed_precision in (Trainer, True), (Trainer, False), (PlainTrainer, False):
        settings = Settings(**values, mixed_precision=mixed_precision)
        spec = TaggerSpec(model=model, settings=settings, seed=1, vectors=vectors)
        trainer = trainer_class(spec, {"upos": examples}, device)
        functions.append(lambda _, trainer=trainer: trainer.train_epoch())
    word_count = sum(len(example.words) for example in examples)
    return [word_count / s for s in measure_median_seconds(functions, range(epochs + 1))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--models", nargs="+", choices=PLAIN_NETWORKS, default=list(PLAIN_NETWORKS))
    parser.add_argument("--sentences", nargs="+", type=int, default=[100, 1000])
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    configure_torch()

    print(describe_environment(args.device))
    print_header(
        "Model", "Treebank", "Sentences", "Words/s", "Plain PyTorch", "Ratio", "In float32"
    )
    for name, path, count in itertools.product(args.models, args.corpora, args.sentences):
        examples = read_train_examples(path, count)
        speeds = measure_words_per_second(MODELS[name], examples, args.epochs, args.device)
        default, float32, plain = speeds
        numbers = (f"{number:,.0f}" for number in (len(examples), default, plain))
        ratios = (f"{speed / plain:.1f}×" for speed in (default, float32))
        print_row(f"`{name}`", path.name, *numbers, *ratios)


if __name__ == "__main__":
    main()

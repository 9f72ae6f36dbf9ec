"""Time a step of exact MAML and of Reptile, and of their plain PyTorch forms, on one core.

python -m benchmarks.meta_learning CORPUS CORPUS... [--device cuda]
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from benchmarks.markdown_table import print_header, print_row
from benchmarks.plain.plain_batch import PlainBatch, encode_example
from benchmarks.plain.plain_learners import STEP_BUILDERS
from benchmarks.plain.plain_networks import build_plain_copy
from benchmarks.timing import generate_random_vectors, measure_median_seconds, read_train_examples
from harness.methods.built_in import META_LEARNERS
from harness.models.built_in import MODELS
from harness.models.settings import MetaSettings, Settings
from harness.training.devices import configure_torch, describe_environment
from harness.training.episodes import sample_episodes
from harness.training.meta_trainer import MetaSource, MetaTrainer, MetaTrainerSpec

MODEL, WAYS, SHOTS = MODELS["residual-crf"], 2, 5


def build_trainer(learner_name, sources, device, mixed_precision):
    spec = MetaTrainerSpec(
        model=MODEL,
        learner=META_LEARNERS[learner_name].class_reference,
        task="upos",
        settings=Settings(**MODEL.defaults, mixed_precision=mixed_precision),
        meta_settings=MetaSettings(),
        ways=WAYS,
        shots=SHOTS,
        seed=1,
    )
    return MetaTrainer(spec, sources, device)


def build_plain_iteration(learner_name, trainer):
    """Return the counterpart of `trainer.run_iteration` for a plain copy of its network."""
    network = build_plain_copy(MODEL.name, trainer.network, trainer.vocabulary)
    run_step = STEP_BUILDERS[learner_name](network, trainer.spec.meta_settings)
    like = next(network.parameters())

    def build_batches(sample):
        vector_table = trainer.vector_tables[sample.source_index]
        return [
            PlainBatch(
                [encode_example(e, trainer.vocabulary, vector_table) for e in examples], like
            )
            for examples in (sample.support, sample.query)
        ]

    return lambda samples: run_step(list(map(build_batches, samples)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--steps", type=int, default=15)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    configure_torch()
    corpora = [read_train_examples(path, 500) for path in args.corpora]
    sources = [MetaSource(examples, generate_random_vectors(examples)) for examples in corpora]

    print(describe_environment(args.device))
    print_header("Learner", "A step", "Plain PyTorch", "Ratio", "In float32")
    for name in "maml", "reptile":
        default_trainer, float32_trainer, plain_trainer = (
            build_trainer(name, sources, args.device, mixed_precision)
            for mixed_precision in (True, False, False)
        )
        functions = [
            default_trainer.run_iteration,
            float32_trainer.run_iteration,
            build_plain_iteration(name, plain_trainer),
        ]
        generator = np.random.default_rng(1)
        samples = [sample_episodes(corpora, WAYS, SHOTS, generator) for _ in range(args.steps + 1)]
        with torch.backends.cudnn.flags(enabled=name != "maml"):  # cuDNN has no second derivative
            default, float32, plain = measure_median_seconds(functions, samples)
        times = (f"{1000 * seconds:,.0f} ms" for seconds in (default, plain))
        print_row(f"`{name}`", *times, f"{plain / default:.1f}×", f"{plain / float32:.1f}×")


if __name__ == "__main__":
    main()

"""The benchmarks use the package's internals, so each must still run. Nothing here is timed."""

import importlib
import re
import sys

import pytest

from benchmarks.devices import list_setups, run_share
from benchmarks.training import PlainTrainer
from harness.models.built_in import MODELS
from harness.models.settings import Settings
from harness.training.trainer import TaggerSpec, Trainer
from tests.support.helpers import write_treebank


@pytest.mark.parametrize(
    ("command", "last_row"),
    [
        ("training bank --sentences 2 --epochs 1", "lan"),
        ("meta_learning bank bank --steps 1", "reptile"),
        ("cells bank --models hier-bilstm --sentences 2", "hier-bilstm"),
    ],
)
def test_benchmark_prints_its_table(tmp_path, monkeypatch, capsys, command, last_row):
    monkeypatch.chdir(write_treebank(tmp_path / "bank").parent)
    monkeypatch.setattr(sys, "argv", command.replace("bank", "./bank").split())
    importlib.import_module(f"benchmarks.{sys.argv[0]}").main()
    assert re.match(rf"\| `{last_row}` \|.*\d", capsys.readouterr().out.splitlines()[-1])


def test_plain_trainer_starts_from_a_similar_loss(english):
    data = {"upos": english.get_examples("train", "upos")[:8]}
    spec = TaggerSpec(model=MODELS["hier-bilstm"], settings=Settings(epochs=1), seed=1)
    loss, plain_loss = (
        trainer_class(spec, data, "cpu").fit(dev=[]).history.losses[0]
        for trainer_class in (Trainer, PlainTrainer)
    )
    assert loss == pytest.approx(plain_loss, rel=0.1)


def test_every_setup_of_the_device_benchmark_runs(tmp_path):
    treebank = write_treebank(tmp_path / "bank", train=4, dev=2, test=2)
    setups = list_setups("cpu", process_counts=[], stack_sizes=[2])
    accuracy_counts = [len(run_share(treebank, 2, setup, 0, epochs=1)[2]) for setup in setups]
    assert accuracy_counts == [1, 1, 0, 2, 1]

"""Sources of user-defined classes, and helpers that plan and run their jobs."""

import hashlib
import logging
import pickle
import shutil
import sys
from pathlib import Path

import pytest

from harness.cli.app import main
from harness.execution.executors import Executor
from harness.execution.worker import Success, Worker
from tests.support.helpers import build_test_plan, get_cell_jobs, run_job_in_process, write_treebank

REPOSITORY_ROOT = Path(__file__).parents[2]
CUSTOM_SPEC = "./custom.py:Custom"  # the class in the file that `write_source` writes
ONE_EPOCH = "{epochs: 1}"

METHOD_HEADER = "import harness\nclass Mine(harness.Method):\n"
EMPTY_TRAIN = "    def train(self, lesson): pass\n"
MODEL_MODULE_TEMPLATE = """
from torch import nn
from harness import Network
{imports}

class Mine(Network):
    def __init__(self, vocabulary, settings, word_size, *, scale: float = 1):
        super().__init__(vocabulary, settings, word_size)
        self.table = nn.Embedding(len(vocabulary.word_counts), word_size)
        self.heads = self.for_each_task(lambda labels: nn.Linear(word_size, labels))

    def scores(self, batch, task):
        {statement}
        words = self.table.weight[batch.word_ids[batch.sentences.values]]
        return self.heads[self.tasks[task]](words){suffix}
"""
CUSTOM_IMPORTS = """
import functools, json, random, sys, tempfile
from pathlib import Path
import numpy as np, torch
from torch import nn
from harness import CRFNetwork, Example, Joint, Method, Network
"""
CUSTOM_MODEL_TEMPLATE = """
class Custom({base}):
    def __init__(self, vocabulary, settings, word_size, *, {setting}):
        super().__init__(vocabulary, settings, word_size)
        self.table = nn.Embedding(len(vocabulary.word_counts), word_size)
        self.heads = self.for_each_task(lambda labels: nn.Linear(word_size, labels))
        {constructor}

    def scores(self, batch, task):
        words = self.table.weight[batch.word_ids[batch.sentences.values]]
        return self.heads[self.tasks[task]](words){suffix}
"""


def format_model_module(imports="", statement="", suffix=""):
    """Return a complete module that defines the model `Mine`."""
    return MODEL_MODULE_TEMPLATE.format(imports=imports, statement=statement, suffix=suffix)


def format_model(setting="unused=0", constructor="", suffix="", base="Network"):
    """Return the model `Custom`, for `write_source`."""
    return CUSTOM_MODEL_TEMPLATE.format(
        setting=setting, constructor=constructor, suffix=suffix, base=base
    )


def format_method(*lines, setting="unused=0"):
    """Return the method `Custom` with `lines` as the body of `train`, for `write_source`."""
    body = "".join(f"        {line}\n" for line in lines)
    constructor = f"    def __init__(self, *, {setting}): vars(self).update(locals())\n"
    return f"class Custom(Method):\n{constructor}    def train(self, lesson):\n{body}"


def write_source(project, source):
    # The comment isolates the tests, since equal sources share their imported modules.
    (project / "custom.py").write_text(f"{CUSTOM_IMPORTS}{source}\n# {hash(project)}\n")


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def write_examples_project(directory):
    """Write the treebanks `bank` and `source`, and a copy of examples/."""
    write_treebank(directory / "bank", train=14, dev=3, test=3)
    write_treebank(directory / "source", "dutch", train=12, dev=2, test=2)
    return shutil.copytree(REPOSITORY_ROOT / "examples", directory, dirs_exist_ok=True)


def write_lexicon_project(directory):
    """Write the treebank `bank` and the data file nouns.txt."""
    write_treebank(directory / "bank", train=12, dev=3, test=3)
    (directory / "nouns.txt").write_text("cat")
    return directory


def plan_single_job(directory, **keys):
    (job,) = get_cell_jobs(build_test_plan(directory, **{"methods": "single"} | keys)).values()
    return job


def run_on_worker(job):
    """Send `job` through pickle to a `Worker`, and return its `Success` or `Failure`."""
    bound_job = pickle.loads(pickle.dumps(job.bind_inputs(run_job_in_process)))
    response = Worker().run_jobs(lambda: [bound_job], Executor.CPU)
    return response[0] if isinstance(response, list) else response


def run_job(job):
    """Return the `JobResult` of `job`, which must succeed."""
    response = run_on_worker(job)
    assert isinstance(response, Success), response.error
    return response.result


def run_cli_in_process(monkeypatch, capsys, *arguments):
    """Run `harness` in this process, and return its exit status and standard error."""
    monkeypatch.setattr(sys, "argv", ["harness", *map(str, arguments)])
    logger = logging.getLogger("harness")
    for name in ("handlers", "propagate", "level"):  # the command configures these
        monkeypatch.setattr(logger, name, getattr(logger, name))
    with pytest.raises(SystemExit) as caught:
        main()
    return caught.value.code, capsys.readouterr().err


def hash_text(text):
    return hashlib.sha256(text.encode()).hexdigest()

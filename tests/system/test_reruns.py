"""`run-grid` reruns jobs whose results are corrupt or stale, with real Ray and MLflow."""

import re
import shutil

import harness
from harness.tuning.tuned import Tuned
from tests.support import helpers
from tests.support.stores import truncate_file

METHOD = """
from harness import Example, Method

class Relabel(Method):
    def train(self, lesson):
        with open({path!r}) as lexicon:
            label = lexicon.read()
        examples = [Example.of(e.words, (label,) * len(e.words)) for e in lesson.data[lesson.task]]
        return lesson.train({{lesson.task: examples}})
"""

TUNABLE_METHOD = """
from harness import Example, Method

class Relabel(Method):
    def __init__(self, *, lexicon: str = "a.txt"):
        self.lexicon = lexicon

    def train(self, lesson):
        with open(self.lexicon) as lexicon:
            label = lexicon.read()
        if label == "diverge":
            raise FloatingPointError("the loss is NaN")
        examples = [Example.of(e.words, (label,) * len(e.words)) for e in lesson.data[lesson.task]]
        return lesson.train({lesson.task: examples})
"""


def run_grid(directory):
    return helpers.run_harness("run-grid", "study.yaml", "--out=out", "--workers=1", cwd=directory)


def test_damaged_files_are_recreated(tmp_path):
    helpers.write_treebank(tmp_path / "bank")
    helpers.write_study(
        tmp_path, methods="[mtl, mtl-vectors]", keep_taggers="true", settings="{epochs: 1}"
    )
    run_grid(tmp_path)
    _, expected, output_directory = harness.results(tmp_path / "out")
    tagger = output_directory / "taggers" / expected["job"][0]
    for path in [
        *output_directory.glob("artifacts/*/*/*.*z"),
        *output_directory.glob("test-sets/*"),
        output_directory / ".report",
    ]:
        truncate_file(path)
    (tagger / "weights.safetensors").unlink()
    assert "Ran 3 jobs" in run_grid(tmp_path)
    assert harness.load_tagger(tagger).tag([["Hello"]])
    assert "damaged" not in helpers.run_harness(
        "report", "--out=out", "--predictions", cwd=tmp_path
    )

    shutil.rmtree(output_directory / "artifacts")
    assert "Ran 3 jobs" in run_grid(tmp_path)
    assert (
        harness.results(output_directory).cells["correct"].tolist() == expected["correct"].tolist()
    )
    store = "--tracking-uri=sqlite:///out/mlflow.db"
    helpers.run_harness("report", store, "--out=elsewhere", "--predictions", cwd=tmp_path)


def test_edited_lexicon_changes_the_result(tmp_path):
    helpers.write_treebank(tmp_path / "bank")
    lexicon = tmp_path / "lexicon.txt"
    (tmp_path / "relabel.py").write_text(METHOD.format(path=str(lexicon)))
    helpers.write_study(
        tmp_path, tasks="upos", methods="./relabel.py:Relabel", settings="{epochs: 1}"
    )
    correct_counts = []
    for label, job_count in (("NOUN", 1), ("unused", 1), ("NOUN", 0)):
        lexicon.write_text(label)
        assert f"; {job_count} job" in run_grid(tmp_path)
        correct_counts.append(harness.results(tmp_path / "out").cells["correct"][0])
    assert correct_counts[0] == correct_counts[2] > correct_counts[1] == 0


def test_edited_lexicon_reruns_only_the_trials_that_read_it(tmp_path):
    helpers.write_treebank(tmp_path / "bank")
    (tmp_path / "relabel.py").write_text(TUNABLE_METHOD)
    (tmp_path / "space.yaml").write_text("spaces: {Relabel: {lexicon: [b.txt, c.txt, d.txt]}}")
    helpers.write_study(
        tmp_path, tasks="upos", methods="./relabel.py:Relabel", settings="{epochs: 1}"
    )

    def run_tune(**labels):
        for name, label in labels.items():
            (tmp_path / f"{name}.txt").write_text(label)
        arguments = "study.yaml", "--out=out", "--workers=1", "--space=space.yaml"
        output = helpers.run_harness("tune", *arguments, cwd=tmp_path)
        (result,) = Tuned.from_file(tmp_path / "out/tuned.yaml").searches
        return re.findall(r"^  lexicon=(\w)\.txt", output, re.MULTILINE), result.settings["lexicon"]

    assert run_tune(a="unused", b="unused", c="diverge", d="NOUN") == (list("abcd"), "d.txt")
    assert run_tune(c="NOUN", d="unused") == (list("cd"), "c.txt")

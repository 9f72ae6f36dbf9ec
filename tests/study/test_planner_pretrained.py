"""Planning and running the `pretrained` model."""

import pytest

from harness.errors import UserError
from harness.jobs.tagging import TaggingJob
from harness.methods.built_in import METHODS
from harness.models.encoders import feature_extractor
from tests.support.encoders import write_encoder
from tests.support.helpers import build_test_plan, get_cell_jobs, write_treebank


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("directory")
    write_encoder(directory / "encoder")
    write_treebank(directory / "bank", train=12, dev=2, test=2)
    write_treebank(directory / "source", "dutch", train=12, dev=2, test=2)
    return directory


def build_pretrained_plan(directory, settings="", **keys):
    all_settings = f"{{encoder: encoder, epochs: 1, iterations: 1, inner_steps: 1, {settings}}}"
    return build_test_plan(directory, **{"models": "pretrained", "settings": all_settings} | keys)


def run_all_jobs(plan):
    outputs = {}
    for job in plan.jobs.values():
        outputs[job.id] = job.bind_inputs(lambda dependency: outputs[dependency.id])("cpu").output
    for job in get_cell_jobs(plan).values():
        assert list(map(len, outputs[job.id])) == [len(example.words) for example in job.gold]


def test_every_method_runs_and_loads_the_encoder_once_per_corpus(directory, monkeypatch):
    loads, load = [], feature_extractor.Transformer
    monkeypatch.setattr(feature_extractor, "Transformer", lambda e: loads.append(e) or load(e))
    plan = build_pretrained_plan(directory, sources="./source", methods=f"[{', '.join(METHODS)}]")
    assert not plan.skipped
    run_all_jobs(plan)
    assert len(loads) == 2
    run_all_jobs(
        build_pretrained_plan(
            directory, corpora="[{path: bank, auxiliary: ./source}]", methods="aux-st"
        )
    )
    assert len(loads) == 4


def test_all_tasks_sizes_seeds_and_splits_share_the_features(directory):
    plan = build_pretrained_plan(
        directory,
        tasks="[xpos, deprel]",
        sizes="[4, 8]",
        seeds="[1, 2]",
        grids="[{variant: official}, {variant: folds, folds: 3}]",
    )
    assert [job.cell.method for job in plan.jobs.values() if not isinstance(job, TaggingJob)] == [
        "features"
    ]


def test_fine_tuning_works_with_self_training_and_not_with_meta_learners(directory):
    plan = build_pretrained_plan(
        directory, "fine_tune: true", sources="./source", methods="[aux-st, maml]"
    )
    assert list(plan.skipped.values()) == ["meta-learners need the encoder frozen"]
    assert [job.cell.method for job in plan.jobs.values()] == ["single", "aux-st"]
    run_all_jobs(plan)


def test_each_encoder_setting_changes_the_job_id(directory):
    settings = ["", "encoder_layers: 3", "fine_tune: true", "fine_tune: true, encoder_rate: 1e-5"]
    assert (
        len(
            {
                job.id
                for s in settings
                for job in get_cell_jobs(build_pretrained_plan(directory, s)).values()
            }
        )
        == 4
    )
    with pytest.raises(UserError, match="has layers 0 to 3"):
        build_pretrained_plan(directory, "encoder_layers: [4]")


def test_unused_encoder_setting_logs_a_warning(directory, caplog):
    build_pretrained_plan(directory, models="ncrf")
    assert "no model uses settings.encoder" in caplog.text


def test_user_defined_model_can_read_the_encoder(directory):
    (directory / "probe.py").write_text("""
import harness, torch

class Probe(harness.CRFNetwork):
    def __init__(self, vocabulary, settings, word_size, *, encoder):
        super().__init__(vocabulary, settings, word_size)
        self.encoded = harness.EncodedWords(encoder)
        self.heads = self.for_each_task(lambda labels: torch.nn.Linear(encoder.width, labels))

    def scores(self, batch, task):
        return self.heads[self.tasks[task]](self.encoded(batch))
""")
    plan = build_pretrained_plan(directory, models="[pretrained, ./probe.py:Probe]")
    assert len(plan.jobs) == 3
    run_all_jobs(plan)

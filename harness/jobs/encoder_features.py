"""The job that runs a frozen encoder over a corpus, once for all its cells."""

from dataclasses import dataclass
from typing import Any

from harness.corpora.sentences import Examples, count_words, hash_examples
from harness.jobs.job import ArraysJob, BoundJob, JobResult, OutputGetter
from harness.models.encoders.encoder import Encoder
from harness.models.named_arrays import NamedArrays

ENCODING_COST = 50  # per word, relative to training `hier-bilstm`


@dataclass(frozen=True)
class EncoderFeaturesSpec:
    """A word's features depend on its sentence alone, so nothing leaks between splits."""

    encoder: Encoder
    text: Examples  # without labels

    @property
    def parameters(self) -> dict[str, Any]:
        return self.encoder.parameters

    @property
    def data_digests(self) -> list[str]:
        return [hash_examples(self.text)]

    @property
    def cost(self) -> float:
        return ENCODING_COST * count_words(self.text)

    def run(self, device: str) -> JobResult[NamedArrays]:
        # Imported here because planning does not import torch.
        from harness.models.encoders.feature_extractor import FeatureExtractor
        from harness.training.devices import configure_torch
        from harness.training.seeding import set_seed

        configure_torch()
        set_seed(1)
        sentences = [example.words for example in self.text]
        features = FeatureExtractor(self.encoder, device).extract_features(sentences)
        return JobResult(features, {"encoded_words": count_words(self.text)})


@dataclass(frozen=True, eq=False)
class EncoderFeaturesJob(ArraysJob):
    spec: EncoderFeaturesSpec

    @property
    def prefers_gpu(self) -> bool:
        return True

    def _bind_spec(self, get_output: OutputGetter) -> BoundJob[NamedArrays]:
        return self.spec.run

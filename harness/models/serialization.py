"""Save and load a tagger as JSON, safetensors and any user-defined source. Pickle is never used.

This is a stored format, which docs/taggers.md describes. Every release must load all versions.
"""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError

from harness.errors import UserError
from harness.evaluation.encodings import PLAIN
from harness.evaluation.tasks import FEATS_TASK
from harness.models.built_in import MODELS
from harness.models.encoders.encoder import PROBED_FIELDS, Encoder, find_directory
from harness.models.encoders.feature_extractor import FeatureExtractor
from harness.models.format_1_migration import migrate_sources
from harness.models.initialization import build_network
from harness.models.model_spec import ModelSpec
from harness.models.named_arrays import NamedArrays
from harness.models.predictor import Predictor
from harness.models.settings import OPTIONAL_SETTINGS, Settings
from harness.models.tagger_checksums import (
    CHECKSUMS_KEY,
    compute_checksums,
    get_source_file_name,
    is_edited_source,
    list_changed_files,
)
from harness.models.vocabulary import Vocabulary
from harness.models.word_vector_table import WordVectorTable
from harness.plugins.class_reference import ClassReference
from harness.plugins.input_files import deserialize_options, serialize_options

logger = logging.getLogger(__name__)

LATEST_FORMAT = 3
METADATA_FILE, WEIGHTS_FILE = "tagger.json", "weights.safetensors"
NETWORK_PREFIX = "network."  # of the network's keys in WEIGHTS_FILE
ENCODER_KEYS = {  # a field of `Encoder` -> its key in METADATA_FILE
    "location": "place",
    "version": "version",
    "layers": "layers",
    "width": "width",
    "learning_rate": "rate",
}


def serialize_tagger(tagger: Predictor) -> dict[str, bytes]:
    """Return the files by name. METADATA_FILE is last, so that it marks a complete directory."""
    model, network, vectors = tagger.model, tagger.network, tagger.vectors
    tensors = {NETWORK_PREFIX + name: weight for name, weight in network.state_dict().items()}
    tensors["word_counts"] = torch.tensor(tagger.vocabulary.word_counts)
    if vectors:
        tensors["vectors"] = torch.tensor(vectors.arrays["vectors"])
    reference = model.class_reference
    options, input_files = serialize_options(reference.options)
    code = {"location": reference.location, "files": list(reference.sources), "options": options}
    sources = {get_source_file_name(p): text.encode() for p, text in reference.sources.items()}
    code[CHECKSUMS_KEY] = compute_checksums(sources | input_files)
    metadata = {
        "format": _select_format(tagger),
        "task": tagger.main_task,
        "model": model.name,
        "model_version": model.version,
        "code": code if reference.is_user_defined else None,
        "encoder": model.encoder and _serialize_encoder(model.encoder),
        "settings": network.settings.parameters,
        "word_size": network.word_size,
        "vocabulary": tagger.vocabulary.to_names(),
        "vectors": vectors and vectors.names,
    }
    # safetensors rejects tensors that share storage: tied weights, and those that cuDNN packed.
    copies = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}
    return {
        **sources,
        **input_files,
        WEIGHTS_FILE: safetensors.torch.save(copies),
        METADATA_FILE: json.dumps(metadata, ensure_ascii=False, indent=1).encode(),
    }


def load_predictor(
    directory: Path,
    device: str = "cpu",
    trust_code: bool = False,
    encoder_directory: Path | None = None,
) -> Predictor:
    """Load the tagger in `directory`. `encoder_directory` overrides the path of a local encoder."""
    if not (directory / METADATA_FILE).is_file():
        raise UserError(f"{directory} contains no tagger: it has no {METADATA_FILE}")
    try:
        metadata = json.loads((directory / METADATA_FILE).read_bytes())
        if metadata["format"] > LATEST_FORMAT:
            raise UserError(f"{directory} was saved by a newer harness; upgrade to open it")
        model = replace(
            _load_model_spec(metadata, directory, trust_code),
            encoder=_deserialize_encoder(metadata["encoder"], encoder_directory),
        )
        tensors = safetensors.torch.load_file(directory / WEIGHTS_FILE)
        return _build_predictor(metadata, model, tensors, device)
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError) as e:
        raise UserError(f"the tagger in {directory} is corrupt: {e!r}") from e


def _build_predictor(
    metadata: dict[str, Any], model: ModelSpec, tensors: dict[str, torch.Tensor], device: str
) -> Predictor:
    vocabulary = Vocabulary({}, inherited=metadata["vocabulary"])
    if metadata["task"] not in vocabulary.labels:
        raise KeyError(metadata["task"])
    vocabulary.word_counts[:] = tensors["word_counts"].numpy()
    settings = Settings(**metadata["settings"])
    with torch.random.fork_rng(devices=[]):
        network = build_network(model, vocabulary, settings, metadata["word_size"])
    network_keys = [key for key in tensors if key.startswith(NETWORK_PREFIX)]
    network.load_state_dict(
        {key.removeprefix(NETWORK_PREFIX): tensors[key] for key in network_keys}
    )
    names = metadata["vectors"]
    vectors = NamedArrays(names, {"vectors": tensors["vectors"].numpy()}) if names else None
    return Predictor(
        model=model,
        vocabulary=vocabulary,
        network=network.to(device),
        main_task=metadata["task"],
        vector_table=WordVectorTable(vectors) if vectors else None,
        feature_extractor=FeatureExtractor.from_model(model, device),
    )


def _load_model_spec(metadata: dict[str, Any], directory: Path, trust_code: bool) -> ModelSpec:
    name, version, code = metadata["model"], metadata["model_version"], metadata["code"]
    if not code:
        if name not in MODELS or version > MODELS[name].version:
            raise UserError(f"{directory} needs a newer harness for its model, {name}")
        return MODELS[name]
    if not trust_code:
        raise UserError(
            f"the tagger in {directory} contains user-defined Python code, in the files code.*.py;"
            " if you trust them, give --trust-code"
        )
    _verify_files(directory, code)
    sources = _read_sources(directory, code)
    options = deserialize_options(code["options"], directory)
    return ModelSpec(
        name=name,
        class_reference=ClassReference(code["location"], sources, options),
        version=version,
        vector_size=metadata["word_size"],
    )


def _verify_files(directory: Path, code: dict[str, Any]) -> None:
    for path in list_changed_files(directory, code):
        if not is_edited_source(path, code):
            problem = "damaged" if path.exists() else "missing"
            raise UserError(f"the tagger in {directory} is corrupt: {path.name} is {problem}")
        logger.warning("%s has changed since the tagger was saved, so its tags may differ", path)


def _read_sources(directory: Path, code: dict[str, Any]) -> dict[str, str]:
    sources = {p: (directory / get_source_file_name(p)).read_text("utf-8") for p in code["files"]}
    return sources if CHECKSUMS_KEY in code else migrate_sources(sources)


def _select_format(tagger: Predictor) -> int:
    """Return the oldest format whose readers load the tagger correctly."""
    encoder, encodings = tagger.model.encoder, set(tagger.vocabulary.encodings.values())
    has_new_settings = tagger.network.settings.parameters.keys() & OPTIONAL_SETTINGS
    if encodings != {PLAIN} or tagger.main_task == FEATS_TASK or has_new_settings:
        return 3
    return 2 if encoder and (encoder.is_directory or encoder.overrides) else 1


def _serialize_encoder(encoder: Encoder) -> dict[str, Any]:
    stored = {key: getattr(encoder, field) for field, key in ENCODER_KEYS.items()}
    if encoder.is_directory:  # its path is private, so `version` alone identifies it
        stored[ENCODER_KEYS["location"]] = None
    return stored | encoder.overrides


def _deserialize_encoder(
    stored: dict[str, Any] | None, encoder_directory: Path | None
) -> Encoder | None:
    if not stored:
        return None
    fields = {field: stored[key] for field, key in ENCODER_KEYS.items()}
    encoder = Encoder(
        **fields, **{field: stored[field] for field in PROBED_FIELDS if field in stored}
    )
    if fields["location"] is not None and not encoder.is_directory:
        if encoder_directory:
            raise UserError(f"--encoder: this tagger takes {encoder.location} from the hub")
        return encoder
    # Format 1 stores the absolute path of a directory.
    if not (directory := encoder_directory or find_directory(encoder.version, fields["location"])):
        raise UserError(
            "cannot find this tagger's encoder, a directory with the content hash"
            f" {encoder.version}; give its path with --encoder"
        )
    return replace(encoder, location=str(directory.resolve()))

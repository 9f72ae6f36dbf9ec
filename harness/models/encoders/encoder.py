"""Identify a pretrained encoder by its content, and provide its files to a job."""

import fnmatch
import hashlib
import importlib.util
import itertools
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from harness.errors import UserError
from harness.hashing import hash_source
from harness.models.encoders import cache
from harness.models.settings import EncoderSettings

CONFIG_PATTERNS = ["*.json", "*.txt", "*.model", "*.codes"]  # of the network and the tokenizer
WEIGHT_PATTERNS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference
LOAD_OPTIONS = {"local_files_only": True, "trust_remote_code": False}
DIRECTORY_PLACEHOLDER = "a folder"  # replaces the path of a local encoder in job ids
PROBED_FIELDS = ("prefix_space", "layer_count", "no_padding")


@dataclass(frozen=True)
class Encoder:
    location: str  # a name on the hub, or the absolute path of a directory
    version: str  # the hub's commit, or a hash of the directory's files
    layers: tuple[int, ...]  # whose states are averaged; 0 is the embeddings
    width: int
    learning_rate: float | None = None  # for fine-tuning; None if the encoder is frozen
    # The probe sets these three. Their defaults are omitted from job ids and from tagger.json.
    prefix_space: bool = False  # whether the tokenizer must be given the space before each word
    layer_count: int | None = None  # layers to load, if more than `minimum_layer_count`
    no_padding: bool = False  # whether padding would change the states, despite the attention mask
    pickle_files: bool = False  # whether a directory's files are pickled with it
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # set by pickling

    @classmethod
    def from_settings(cls, settings: EncoderSettings) -> Self:
        location = settings.encoder
        is_directory = Path(location).is_absolute()
        with use_transformers(location) as transformers:
            directory = Path(location) if is_directory else _download_snapshot(location)
            version = _hash_directory(directory) if is_directory else directory.name
            config = transformers.AutoConfig.from_pretrained(directory, **LOAD_OPTIONS)
            depth, width = config.num_hidden_layers, config.hidden_size
        # The middle layers encode syntax best: layers 5 to 9 of 12.
        middle_layers = range(max(round(depth * 5 / 12), 1), round(depth * 9 / 12) + 1)
        layers = tuple(sorted(set(settings.encoder_layers or middle_layers)))
        if layers[0] < 0 or layers[-1] > depth:
            raise UserError(f"encoder_layers: {location} has layers 0 to {depth}")
        encoder = cls(
            location=location,
            version=version,
            layers=layers,
            width=width,
            learning_rate=settings.encoder_rate if settings.fine_tune else None,
            pickle_files=settings.fine_tune,
        )
        # The probe loads the whole model, so its result is cached.
        key = version, layers, transformers.__version__, hash_source("models/encoders")
        if (probe_result := cache.read_probe_result(key)) is None:
            from harness.models.encoders.probe import probe_encoder  # imports torch

            cache.write_probe_result(key, probe_result := probe_encoder(encoder, depth))
        if is_directory:
            cache.register_directory(version, directory)
        return replace(encoder, **probe_result)

    @property
    def minimum_layer_count(self) -> int:
        return max(*self.layers, 1)

    @property
    def overrides(self) -> dict[str, Any]:
        """The probed fields that differ from their defaults."""
        return {key: value for key in PROBED_FIELDS if (value := getattr(self, key))}

    @property
    def is_directory(self) -> bool:
        return Path(self.location).is_absolute()

    @property
    def parameters(self) -> dict[str, Any]:
        """The encoder's part of a job id."""
        return {
            "encoder": DIRECTORY_PLACEHOLDER if self.is_directory else self.location,
            "encoder_version": self.version,
            "encoder_layers": self.layers,
            **({"encoder_rate": self.learning_rate} if self.learning_rate else {}),
            **{f"encoder_{key}": value for key, value in self.overrides.items()},
        }

    @contextmanager
    def open_directory(self) -> Iterator[Path]:
        """Yield a directory with the encoder's files, verified against `version`."""
        if not self.is_directory:
            yield _download_snapshot(self.location, self.version)
            return
        with tempfile.TemporaryDirectory() as temporary_directory:
            for name, content in self.files.items():
                Path(temporary_directory, name).write_bytes(content)
            directory = Path(temporary_directory if self.files else self.location)
            if _hash_directory(directory) != self.version:
                raise UserError(f"{self.location} differs from the encoder used in training")
            yield directory

    def __getstate__(self) -> dict[str, Any]:
        """Read the files only when pickling, so that a plan does not keep them in memory."""
        if self.pickle_files and self.is_directory and not self.files:
            paths = _list_files(Path(self.location))
            return vars(self) | {"files": {path.name: path.read_bytes() for path in paths}}
        return vars(self)


def find_directory(version: str, stored_path: str | None = None) -> Path | None:
    """Return the directory with the content hash `version`: `stored_path`, or an indexed one."""
    paths = filter(None, [stored_path, *cache.list_directories(version)])
    directories = list(dict.fromkeys(Path(path) for path in paths if os.path.isdir(path)))
    if len(directories) == 1:  # `Encoder.open_directory` verifies its hash
        return directories[0]
    for directory in directories:
        with suppress(UserError, OSError):  # emptied or unreadable
            if _hash_directory(directory) == version:
                return directory
    return None


@contextmanager
def use_transformers(location: str) -> Iterator[Any]:
    """Yield `transformers` without logs or telemetry, and convert exceptions to UserError."""
    if not importlib.util.find_spec("transformers"):
        raise UserError(
            "an encoder needs the extra `pretrained`;"
            " in a checkout, run `pip install '.[pretrained]'`"
        )
    import huggingface_hub.constants
    import transformers

    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except UserError:
        raise
    except Exception as error:  # the hub, tokenizers and networks raise many exception types
        raise UserError(f"cannot load the encoder {location}: {error}") from error


def _download_snapshot(name: str, commit: str | None = None) -> Path:
    """Prefer the cached snapshot, so that a later commit on the hub changes no job id."""
    from huggingface_hub import snapshot_download

    download_files = partial(snapshot_download, name, revision=commit, ignore_patterns="*/*")
    for offline, weights in itertools.product((True, False), WEIGHT_PATTERNS):
        try:
            patterns = [*CONFIG_PATTERNS, weights]
            directory = Path(download_files(allow_patterns=patterns, local_files_only=offline))
        except OSError:
            if offline:
                continue
            raise
        if any(directory.glob(weights)):
            return directory
    raise UserError(f"the encoder {name} has no weights for PyTorch")


def _list_files(directory: Path) -> list[Path]:
    if not directory.is_dir():
        raise UserError(f"the encoder {directory} is not a directory")
    if not (weights := [pattern for pattern in WEIGHT_PATTERNS if any(directory.glob(pattern))]):
        raise UserError(f"{directory} contains no encoder: it has no model.safetensors")
    patterns = [*CONFIG_PATTERNS, weights[0]]
    return sorted(
        path
        for path in directory.iterdir()
        if any(fnmatch.fnmatch(path.name, pattern) for pattern in patterns)
    )


def _hash_directory(directory: Path) -> str:
    digest = hashlib.sha256()
    for path in _list_files(directory):
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:20]

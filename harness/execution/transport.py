"""Send jobs to workers, and the inputs that they share to each node once.

A call is a small pickle in which a key replaces each shared input: a corpus's text, a set of
examples, a dependency's output, or a file. The driver puts those in its own node's object store,
so a lost worker node loses none. A worker fetches only those that it has not cached.
"""

import hashlib
import io
import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import ray

from harness.corpora.packing import pack_sequences, unpack_examples, unpack_sequences
from harness.corpora.sentences import HashedExamples
from harness.execution.example_index import ExampleIndex
from harness.execution.sized_cache import SizedCache
from harness.jobs.job import BoundJob, Job
from harness.models.encoders.encoder import Encoder
from harness.plugins.input_files import InputFile

MAX_INLINE_BYTES = 16_000  # up to this size, a copy in each call costs less than a reference
EXAMPLES_CACHE_BYTES = 256 * 2**20  # on the driver; all sets of `transductive` take 150 MB
OUTPUTS_STORE_SHARE = 0.5  # of the object store of the driver's node
WORKER_CACHE_BYTES = 256 * 2**20
UNPICKLED_SIZE_RATIO = 8  # the memory of Python objects, relative to their pickle


class Payload(NamedTuple):
    content: bytes
    buffers: tuple[Any, ...] = ()  # of NumPy arrays, which workers map from the object store


type PayloadSource = Payload | ray.ObjectRef[Payload]


@dataclass(frozen=True, slots=True)
class SharedInput:
    key: str  # identifies the content
    source: PayloadSource
    unpickled_bytes: int  # an estimate
    requirements: tuple[SharedInput, ...]  # the shared inputs whose keys are in its payload


@dataclass(frozen=True)
class Packed[Value]:
    """The argument of a call to a worker. Its references keep the inputs in the object store."""

    payload: Payload
    inputs: tuple[SharedInput, ...]  # each after its requirements

    def unpack(self) -> Value:
        """Return the value. Equal shared inputs are one cached object: do not mutate them."""
        references = {
            shared.key: shared.source
            for shared in self.inputs
            if isinstance(shared.source, ray.ObjectRef) and shared.key not in _worker_cache
        }
        fetched_payloads = ray.get(list(references.values())) if references else []
        payloads: dict[str, Any] = dict(zip(references, fetched_payloads, strict=True))
        values: dict[str, Any] = {}  # by key

        def load_input(shared: SharedInput) -> tuple[Any, int]:
            payload = payloads.get(shared.key, shared.source)
            return _unpickle(payload, values), shared.unpickled_bytes

        for shared in self.inputs:
            values[shared.key] = _worker_cache.get_or_create(
                shared.key, partial(load_input, shared)
            )
        _worker_cache.evict_entries()
        return _unpickle(self.payload, values)


_worker_cache = SizedCache[Any](WORKER_CACHE_BYTES)


class JobPacker:
    """Packs `jobs` on the driver. `read_output` returns the output of a finished job."""

    def __init__(self, jobs: Iterable[Job[Any]], read_output: Callable[[Job[Any]], Any]) -> None:
        self._read_output = read_output
        self._example_index = ExampleIndex(jobs)
        # Never evicted: a table takes a few bytes a word, far less than the driver's own corpus.
        self._get_table = cache(self._share_table)
        self._examples = SizedCache[SharedInput](EXAMPLES_CACHE_BYTES)
        self._outputs = SizedCache[SharedInput](OUTPUTS_STORE_SHARE * _get_object_store_bytes())

    def pack_jobs(self, jobs: Iterable[Job[Any]]) -> Packed[list[BoundJob[Any]]]:
        return self.pack([job.bind_inputs(self.refer_to_output) for job in jobs])

    def pack[Value](self, value: Value) -> Packed[Value]:
        packed = Packed[Value](*_pickle(value, self._find_shared_input))
        self._examples.evict_entries()
        self._outputs.evict_entries()
        return packed

    def refer_to_output(self, job: Job[Any]) -> Any:
        """Return a placeholder, which `pack` and `unpack` replace with the output of `job`."""
        return self._get_output(f"output {job.id}", partial(self._read_output, job))

    def _find_shared_input(self, value: object) -> SharedInput | None:
        match value:
            case SharedInput():
                return value
            case HashedExamples():
                key = f"examples {value.digest}"
                return self._examples.get_or_create(key, partial(self._share_examples, key, value))
            case InputFile():
                return self._get_output(f"file {value!r}", lambda: value)
            case Encoder(pickle_files=True):
                return self._get_output(repr(value), lambda: value)
        return None

    def _get_output(self, key: str, get_value: Callable[[], object]) -> SharedInput:
        def share_value() -> tuple[SharedInput, int]:
            buffers: list[pickle.PickleBuffer] = []
            content = pickle.dumps(get_value(), buffer_callback=buffers.append)
            buffer_bytes = sum(buffer.raw().nbytes for buffer in buffers)
            # Never inline: arrays in the object store are read-only, so no job can alter them.
            source = ray.put(Payload(content, tuple(buffers)))
            unpickled_bytes = UNPICKLED_SIZE_RATIO * len(content) + buffer_bytes
            return SharedInput(key, source, unpickled_bytes, ()), len(content) + buffer_bytes

        return self._outputs.get_or_create(key, share_value)

    def _share_examples(self, key: str, examples: HashedExamples) -> tuple[SharedInput, int]:
        if indexed := self._example_index.pack_examples(examples):
            packed, table_indices = indexed
            arguments = packed, list(map(self._get_table, table_indices))
            call = _DeferredCall(unpack_examples, arguments)
            payload, tables = _pickle(call, self._find_shared_input)
        else:
            payload, tables = Payload(pickle.dumps(examples)), ()
        size = len(payload.content)
        source = payload if size <= MAX_INLINE_BYTES else ray.put(payload)
        return SharedInput(key, source, UNPICKLED_SIZE_RATIO * size, tables), size

    def _share_table(self, table_index: int) -> SharedInput:
        packed = pack_sequences(self._example_index.tables[table_index])
        content = pickle.dumps(_DeferredCall(unpack_sequences, (packed,)))
        key = f"text {hashlib.sha256(content).hexdigest()}"
        return SharedInput(key, ray.put(Payload(content)), UNPICKLED_SIZE_RATIO * len(content), ())


class _DeferredCall(NamedTuple):
    """Unpickles as the result of the call."""

    function: Callable[..., object]
    arguments: tuple[object, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


def _pickle(
    value: object, find_shared_input: Callable[[object], SharedInput | None]
) -> tuple[Payload, tuple[SharedInput, ...]]:
    """Pickle `value` with a key for each shared input, and also return those inputs."""
    inputs: dict[str, SharedInput] = {}

    def get_key(item: object) -> str | None:
        if shared := find_shared_input(item):
            inputs.update((needed.key, needed) for needed in (*shared.requirements, shared))
            return shared.key
        return None

    pickler = pickle.Pickler(file := io.BytesIO())
    pickler.persistent_id = get_key  # type: ignore[method-assign]
    pickler.dump(value)
    return Payload(file.getvalue()), tuple(inputs.values())


def _unpickle(payload: Payload, values_by_key: dict[str, Any]) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(payload.content), buffers=payload.buffers)
    unpickler.persistent_load = values_by_key.__getitem__  # type: ignore[method-assign]
    return unpickler.load()


def _get_object_store_bytes() -> float:
    node_id = ray.get_runtime_context().get_node_id()
    node = next(node for node in ray.nodes() if node["NodeID"] == node_id)
    return node["Resources"]["object_store_memory"]

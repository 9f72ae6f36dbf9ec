"""Without a GPU, the Triton kernels run in the interpreter, and compile for real GPUs."""

import importlib
import os
import pkgutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from harness.corpora.sentences import Example
from harness.kernels import gpu
from harness.models.built_in import MODELS
from harness.models.settings import Settings
from harness.models.stacking.backend import LSTMWeights
from harness.models.stacking.segments import Segments, StackedRagged
from harness.training.stack_trainer import StackTrainer
from harness.training.trainer import TaggerSpec, Trainer

triton = pytest.importorskip("triton")

SHARED_MEMORY_LIMITS = {86: 101_376, 89: 101_376, 90: 232_448}  # bytes, by compute capability


def test_backend_tests_pass_in_the_interpreter(request):
    """The interpreter must be chosen before Triton is imported, so it needs its own process."""
    paths = "tests/models/stacking/test_backends.py", "tests/training/test_stack_trainer.py"
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "triton", *paths],
        cwd=request.config.rootpath,
        env=os.environ | {"TRITON_INTERPRET": "1"},
        capture_output=True,
        text=True,
    )
    summary = process.stdout.splitlines()[-1]
    assert process.returncode == 0, process.stdout
    assert "passed" in summary
    assert "skipped" not in summary


def test_stack_trains_in_bfloat16_and_tags_in_float32(monkeypatch):
    """Otherwise a saved tagger would not reproduce the predictions that were scored."""
    from harness.models.stacking.triton_backend import TritonBackend

    dtype_names = set()

    def record_dtype(kernel, *arguments, **keywords):
        values = dict(zip(kernel.arg_names, arguments, strict=False))
        if "outputs" in values:
            values["outputs"].zero_()
            dtype_names.add(values["DTYPE"].name)

    monkeypatch.setattr(triton.JITFunction, "run", record_dtype)
    examples = [Example.of("ab", "XY")]
    spec = TaggerSpec(model=MODELS["hier-bilstm"], settings=Settings(epochs=1), seed=0)
    trainer = Trainer(spec, {"main": examples}, "cpu")
    stack = StackTrainer([trainer], TritonBackend("cpu", torch.bfloat16))
    stack.fit([examples])
    assert dtype_names == {"bf16"}
    dtype_names.clear()
    stack.predict_labels([examples])
    assert dtype_names == {"fp32"}


def launch_all_kernels(dtype, hidden_size):
    from harness.models.stacking.triton_backend import TritonBackend

    backend, offsets, one = TritonBackend("cpu", dtype), np.array([0, 1]), np.ones(1)
    segments, size = Segments(offsets, np.zeros(1, np.int64)), 8 * hidden_size
    shapes = (1, 264), (size, 264), (size, hidden_size), (size,), (size,)
    table, *weights = (torch.zeros(shape, requires_grad=True) for shape in shapes)
    sequences = StackedRagged(segments.owners, offsets, segments, segments)
    rows = backend.gather_rows(table, segments.owners)
    with torch.no_grad():
        backend.run_bilstm(rows, LSTMWeights(*weights), sequences, is_final_only=False)
    scores = backend.run_bilstm(rows, LSTMWeights(*weights), sequences, is_final_only=True)
    scores = torch.nn.functional.pad(scores, (0, 256 - 2 * hidden_size))
    backend.sum_cross_entropy(scores, segments.owners, offsets, offsets[1:], one).backward()
    backend.draw_masks(offsets, one, segments.owners)
    backend.sum_squares(table.detach(), offsets[None])
    backend.update_weights([table.detach()] * 4, offsets[None], np.ones((1, 4), np.float32), True)


def compile_launch(kernel, arguments, keywords, capability):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource
    from triton.runtime.jit import mangle_type

    options = {key: keywords.pop(key) for key in ("num_warps", "num_stages") if key in keywords}
    values = dict(zip(kernel.arg_names, arguments, strict=False)) | keywords
    constants = {
        p.name: values[p.name] for p in kernel.params if p.is_constexpr or values[p.name] is None
    }
    signature = {
        n: "constexpr" if n in constants else mangle_type(values[n]) for n in kernel.arg_names
    }
    aligned = {
        (index,): [["tt.divisibility", 16]]
        for index, name in enumerate(kernel.arg_names)
        if name not in constants
    }
    source = ASTSource(kernel, signature, constants, aligned)
    return triton.compile(source, target=GPUTarget("cuda", capability, 32), options=options)


@pytest.mark.parametrize(
    ("capability", "dtype", "hidden_size"),
    [(86, torch.bfloat16, 128), (89, torch.float32, 100), (90, torch.bfloat16, 100)],
)
def test_every_kernel_compiles(monkeypatch, tmp_path, capability, dtype, hidden_size):
    shared_memory = {}

    def compile_instead(kernel, *arguments, grid, warmup, **keywords):
        variant = kernel, any(argument is None for argument in arguments)
        if variant not in shared_memory:
            compiled = compile_launch(kernel, arguments, keywords, capability)
            shared_memory[variant] = compiled.metadata.shared

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(triton.JITFunction, "run", compile_instead)
    launch_all_kernels(dtype, hidden_size)

    names = [module.name for module in pkgutil.iter_modules(gpu.__path__, f"{gpu.__name__}.")]
    functions = [value for name in names for value in vars(importlib.import_module(name)).values()]
    kernels = {f for f in functions if isinstance(f, triton.JITFunction) and "program_id" in f.src}
    assert {kernel for kernel, _ in shared_memory} == kernels
    assert max(shared_memory.values()) <= SHARED_MEMORY_LIMITS[capability]

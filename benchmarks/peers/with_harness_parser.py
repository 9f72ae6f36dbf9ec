"""The task `parse` of `hier-bilstm`."""

from functools import partial

from benchmarks.peers import with_harness

run_cell = partial(with_harness.run_cell, task="parse")

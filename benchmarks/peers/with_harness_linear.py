"""`feature-crf`, for whole cells."""

from functools import partial

from benchmarks.peers import with_harness

run_cell = partial(with_harness.run_cell, model="feature-crf")

"""Run the networks of many cells, a stack, as one network over one batch.

`network.stack_networks` replaces each layer by its stacked form, so an architecture's `scores` is
the same code. The layers compute through a `Backend`: Triton on a GPU, numba on a CPU.
"""

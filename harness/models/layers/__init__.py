"""The layers that networks are built from, and the autograd functions around the CPU kernels."""

"""Benchmarks of whole studies, through the `harness` command. They need Linux."""

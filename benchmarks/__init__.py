"""Measures tuimon beside its peers. Start with `python -m benchmarks --help`."""

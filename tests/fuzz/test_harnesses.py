"""Keeps the harnesses in working order."""

from importlib import import_module

import pytest

from tests.fuzz import HARNESSES


@pytest.mark.parametrize("name", HARNESSES)
def test_each_seed_passes_its_checks(name):
    harness = import_module(f"tests.fuzz.{name}")
    for seed in harness.SEEDS:
        harness.check(seed)

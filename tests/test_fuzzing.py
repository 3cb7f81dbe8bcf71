"""The first cases of each of the fuzzer's targets."""

import pytest
from fixtures.fuzzing import TARGETS

CASES = {"readers": 500, "amr-readers": 100, "keys": 200}  # the others take a whole scan each


@pytest.mark.slow
@pytest.mark.parametrize("name", TARGETS)
def test_hostile_input_shows_no_fault(name):
    for seed in range(CASES.get(name, 12)):
        TARGETS[name].run(seed)

import pytest
from fuzz import PARSERS, fuzz


@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_input_ends_in_a_result_or_a_clear_error(here, parser):
    rounds = 300 if parser == "capture" else 60
    assert {fuzz(parser, seed) for seed in range(rounds)} == {"read", "refused"}

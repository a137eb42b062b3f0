"""The seeded properties, on a few seeds."""

import properties
import pytest


def test_an_updated_index_equals_a_fresh_one(tmp_path, shared_home):
    properties.check_updates_equal_a_fresh_index(tmp_path, shared_home, seed=0, steps=2)


@pytest.mark.parametrize("seed", range(1))
def test_the_server_sees_what_lean_sees(tmp_path, shared_home, seed):
    properties.check_the_server_sees_what_lean_sees(tmp_path, shared_home, seed)


def test_the_tactic_shows_what_lean_accepts(workspace):
    properties.check_the_tactic_shows_what_lean_accepts(workspace, seed=0)

"""Answers on each engine, against NumPy's LAPACK."""

import io
import re

import numpy as np
import pytest


@pytest.fixture
def solve_for(solve, engine):
    def solve_for(a, b):
        text = io.StringIO()
        np.savetxt(text, np.column_stack([a, b]))
        done = solve(text.getvalue(), "--x-only", "--stats", "--engine", engine)
        assert done.returncode == 2 or f"engine: {engine}" in done.stderr
        return np.array(done.stdout.split(), dtype=float), done.stderr

    return solve_for


def hilbert(n):
    return 1 / (1 + np.add.outer(range(n), range(n)))


@pytest.mark.parametrize("n", [1, 10, 257, 1000])
def test_a_random_system_has_a_small_residual(solve_for, n):
    random = np.random.default_rng(n)
    a, b = random.standard_normal((n, n)), random.standard_normal(n)
    x, stderr = solve_for(a, b)
    residual = abs(a.astype(np.longdouble) @ x - b).max()
    scaled = residual / (np.linalg.norm(a, np.inf) * abs(x).max() * n * np.finfo(float).eps)
    assert scaled < 1
    assert abs(x - np.linalg.solve(a, b)).max() < 1e-9 * abs(x).max()
    assert float(re.search(r"scaled residual (\S+),", stderr)[1]) == pytest.approx(scaled, rel=0.1)
    assert "warning" not in stderr


def test_zeros_on_the_diagonal_are_pivoted_away(solve_for):
    assert list(solve_for([[0, 2, 0], [0, 0, 4], [1, 0, 0]], [4, 12, 1])[0]) == [1, 2, 3]


def test_units_do_not_make_a_system_ill_conditioned(solve_for):
    rows, columns = np.array([1e-150, 1e150]), np.array([1e100, 1e-100])
    x, stderr = solve_for(np.outer(rows, columns) * [[2, 1], [1, 3]], rows * [5, 10])
    assert x * columns == pytest.approx([1, 3], rel=1e-14)
    assert "warning" not in stderr


def test_growth_in_the_factors_is_refined_away(solve_for):
    a = np.eye(50) - np.triu(np.ones((50, 50)), 1)
    a[-1] = 1
    expected = np.random.default_rng(0).standard_normal(50)
    assert solve_for(a, a @ expected)[0] == pytest.approx(expected, abs=1e-12)


def test_an_ill_conditioned_system_is_solved_with_a_warning(solve_for):
    x, stderr = solve_for(hilbert(10), hilbert(10).sum(axis=1))
    assert x == pytest.approx(np.ones(10), abs=0.01)
    assert "warning: (standard input): the system is ill-conditioned" in stderr
    estimate = float(re.search(r"condition number (\S+)", stderr)[1])
    assert 0.1 < estimate / np.linalg.cond(hilbert(10), np.inf) < 2


def dependent_rows(n):
    random = np.random.default_rng(n)
    return random.integers(-9, 10, (n, n - 1)) @ random.integers(-9, 10, (n - 1, n))


@pytest.mark.parametrize(
    "a", [[[0]], np.arange(1, 10).reshape(3, 3) / 10, dependent_rows(7), dependent_rows(200)]
)
def test_a_singular_system_is_refused(solve_for, a):
    x, stderr = solve_for(a, np.ones(len(a)))
    assert len(x) == 0
    assert "the matrix is singular" in stderr


def test_an_answer_that_overflows_is_refused(solve_for):
    x, stderr = solve_for([[1e-300]], [1e300])
    assert len(x) == 0
    assert "overflows" in stderr

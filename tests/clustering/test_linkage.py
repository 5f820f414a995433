import tracemalloc

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.optimize import minimize

from stream_skel.clustering.linkage import Linkage, power_mean
from tests.clustering import naive

INF = np.inf


def linkage(softness, power, periods):
    numbers = np.array([INF if period == "equal" else period for period in periods])
    return Linkage(softness, power, numbers, np.array([period == "equal" for period in periods]))


@pytest.mark.parametrize(
    ("softness", "power"),
    [(2, 2), (1.2, 2), (1.01, 1), (1, 3), (INF, 0), (3, -2), (2, 200), (2, INF), (2, -INF)],
)
@pytest.mark.parametrize("periods", [[INF, INF, INF], [INF, 1.8, "equal"]])
def test_merges_match_the_definition(softness, power, periods):
    rows = np.random.default_rng(1).uniform(-0.9, 0.9, (11, 3))
    if "equal" in periods:
        rows[:, 2] = rows[:, 2] > 0 if softness > 1.5 else range(11)  # λ near 1 would tie
    tree = linkage(softness, power, periods).tree(np.ascontiguousarray(rows.T))
    for step, (height, clusters) in enumerate(naive.agglomerate(rows, softness, power, periods)):
        assert tree.heights[step] == pytest.approx(height)
        assert naive.groups(tree.cut(len(clusters))) == clusters


@pytest.mark.parametrize(("power", "name"), [(-INF, "single"), (INF, "complete")])
def test_the_limits_of_kappa_are_the_classic_linkages(power, name):
    values = np.random.default_rng(0).uniform(0, 1000, (1, 120))
    expected = np.hypot(hierarchy.linkage(values.T, name)[:, 2], 0.05)
    assert linkage(2, power, [INF]).tree(values).heights == pytest.approx(expected)


def test_the_moments_give_the_tree_that_the_totals_give():
    columns = np.random.default_rng(0).normal(size=(5, 150))
    fast, general = (linkage(2, power, [INF] * 5).tree(columns) for power in (2, 2 + 1e-12))
    assert (fast.pairs == general.pairs).all()
    assert fast.heights == pytest.approx(general.heights)


@pytest.mark.parametrize("softness", [1.3, 2, 4])
def test_distance_and_weights_solve_the_papers_minimisation(softness):
    f = np.array([0.4, 1.0, 2.5])
    columns = np.column_stack([np.zeros(3), np.sqrt(f**2 - 0.05**2)])
    least = minimize(
        lambda x: x**softness @ f,
        np.full(3, 1 / 3),
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
        tol=1e-14,
    )
    soft = linkage(softness, 2, [INF] * 3)
    assert soft.tree(columns).heights[0] == pytest.approx(least.fun * 3 ** (softness - 1))
    assert soft.weights(columns) == pytest.approx(least.x, abs=1e-4)


@pytest.mark.parametrize("exponent", [-INF, -1e300, -500, -1, 0, 1e-12, 2, 33, 1e300, INF])
def test_power_means_neither_overflow_nor_lose_their_limits(exponent):
    values = np.array([0.05, 3.0, 200.0])
    limit = 0 if abs(exponent) < 1e-9 else exponent * INF if abs(exponent) > 1e9 else exponent
    assert power_mean(values, exponent) == pytest.approx(naive.power_mean(values, limit))


def test_the_merge_loop_ends_whatever_the_distances():
    tree = linkage(2, 2, [INF]).tree(np.array([[0, np.nan, 1, INF]]))
    assert sorted(tree.pairs[:, 0]) == [0, 1, 2]


def test_a_cut_can_pass_over_strays():
    values = np.array([[0, 1, 2, 10, 11, 12, 100.0]])
    tree = linkage(2, 2, [INF]).tree(values)
    assert tree.cut(2).tolist() == [0, 0, 0, 0, 0, 0, 1]
    assert tree.cut(2, least=3).tolist() == [0, 0, 0, 1, 1, 1, -1]
    assert tree.cut(2, least=5).tolist() == [0, 0, 0, 1, 1, 1, -1]
    assert [tree.count_at(limit) for limit in (0, 5, 50, 500)] == [7, 3, 2, 1]


def test_no_table_of_every_pair_in_every_feature_is_built():
    m, d = 400, 40
    columns = np.random.default_rng(0).normal(size=(d, m))
    general = linkage(2, 1, [INF] * d)
    general.tree(columns[:, :5])
    tracemalloc.start()
    general.tree(columns)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < m * m * d * 8 / 5

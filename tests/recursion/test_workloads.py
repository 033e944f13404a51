import numpy as np
import pytest
from scipy.spatial import cKDTree

import gpulab
from gpulab.recursion import RTree, barnes_hut, n_queens


def check_nearest(tree, points, queries, k, strategy):
    distances, indices = tree.nearest(queries, k, **strategy)
    np.testing.assert_allclose(distances, cKDTree(points).query(queries, k)[0], rtol=1e-14)
    gaps = points[indices].astype(float) - queries[:, None]
    np.testing.assert_allclose(np.linalg.norm(gaps, axis=2), distances, rtol=1e-14)
    assert (np.diff(np.sort(indices)) > 0).all()


def test_nearest_airports_equal_scipy(device, unlinked_strategy, airports, airport_tree):
    queries = airports[::57] + np.float32(0.1)
    check_nearest(airport_tree, airports, queries, 4, unlinked_strategy)


@pytest.mark.slow
def test_nearest_of_all_airports_equal_scipy(device, unlinked_strategy, airports, airport_tree):
    check_nearest(airport_tree, airports, airports, 4, unlinked_strategy)


def test_nearest_in_three_dimensions_with_duplicates(device):
    points = np.random.default_rng(0).integers(6, size=(900, 3)).astype(np.float32)
    check_nearest(RTree(points, 4), points, points[:70] + np.float32(0.25), 9, {"stack": "warp"})


@pytest.mark.parametrize(("count", "k"), [(0, 1), (2, 1), (2, 3)])
def test_missing_neighbours_and_shapes_are_scipys(device, count, k):
    points, queries = np.array([[0.0, 0], [3, 4]])[:count], [[3, 0], [3, 5]]
    for ours, theirs in zip(
        RTree(points).nearest(queries, k), cKDTree(points).query(queries, k), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_nearest_refuses_what_it_cannot_answer(device, airport_tree):
    with pytest.raises(gpulab.ArgumentError, match="needs a stack"):
        airport_tree.nearest([[0, 0]], stack="stackless")
    with pytest.raises(gpulab.ArgumentError, match="k must be"):
        airport_tree.nearest([[0, 0]], k=0)
    with pytest.raises(gpulab.InputError, match=r"row 1 .* overflow"):
        airport_tree.nearest([[0, 0], [1e20, 0]])


def test_eight_queens(device, unlinked_strategy):
    assert n_queens(8, **unlinked_strategy) == 92


def test_lanes_make_their_recursive_calls_together(on_emulator):
    with gpulab.profile() as profile:
        n_queens(8, "recursive")
    search = profile.launches.iloc[0]
    assert search["thread_instructions"] > 3 * search["warp_instructions"]  # 1 if they take turns


def test_nearest_keeps_its_distances_in_registers(on_emulator, airports, airport_tree):
    with gpulab.profile() as profile:
        airport_tree.nearest(airports[:1], 4)
    search = profile.launches.iloc[0]
    # What is left is a store and a load for each child that is pushed.
    assert search["local_store_requests"] == search["local_load_requests"] > 0


def test_small_boards(device):
    assert [n_queens(n) for n in (1, 2, 3, 4, 5)] == [1, 0, 0, 2, 10]


@pytest.mark.slow
@pytest.mark.parametrize(("n", "solutions"), [(10, 724), (12, 14_200)])
def test_large_boards(device, unlinked_strategy, n, solutions):
    assert n_queens(n, **unlinked_strategy) == solutions


@pytest.fixture(scope="module")
def bodies():
    random = np.random.default_rng(0)
    return random.normal(size=(300, 3)).astype(np.float32), random.uniform(0.5, 2, 300)


def pull(position, centre, mass, softening=0.0):
    gap = centre - position
    return mass * gap / (gap @ gap + softening**2) ** 1.5 if gap.any() else 0 * gap


@pytest.fixture(scope="module")
def direct_sum(bodies):
    positions, masses = bodies[0].astype(float), bodies[1]
    gaps = positions - positions[:, None]
    cubes = np.linalg.norm(gaps, axis=2) ** 3 + np.eye(len(masses))
    return masses[:, None] * (gaps * (masses / cubes)[..., None]).sum(axis=1)


@pytest.fixture(scope="module")
def by_recursion(bodies):
    """Barnes-Hut at opening angle 0.7 in plain Python, over the same families of bodies."""
    positions, masses = bodies[0].astype(float), bodies[1]
    nodes = RTree(positions).nodes
    families = nodes.groupby("parent").groups

    def cell(node):
        children = [cell(child) for child in families.get(node, [])]
        members = [i for child in children for i in child[0]] or [nodes["item"][node]]
        centre = np.average(positions[members], axis=0, weights=masses[members])
        size = np.linalg.norm(np.ptp(positions[members], axis=0))
        return members, centre, masses[members].sum(), size, children

    def field(position, cell):
        _, centre, mass, size, children = cell
        if children and size >= 0.7 * np.linalg.norm(centre - position):
            return sum(field(position, child) for child in children)
        return pull(position, centre if children else positions[cell[0][0]], mass)

    root = cell(nodes.index[-1])
    return masses[:, None] * np.array([field(position, root) for position in positions])


def relative_errors(ours, theirs):
    return np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)


def test_barnes_hut_equals_the_references(device, strategy, bodies, direct_sum, by_recursion):
    assert relative_errors(barnes_hut(*bodies, theta=0, **strategy), direct_sum).max() < 1e-5
    assert relative_errors(barnes_hut(*bodies, theta=0.7, **strategy), by_recursion).max() < 1e-5
    assert 1e-4 < np.median(relative_errors(by_recursion, direct_sum)) < 0.03


def test_bodies_in_one_place_or_without_mass_pull_nothing(device):
    forces = barnes_hut([[0, 0], [0, 0], [0, 3], [1, 1]], [1, 1, 2, 0], softening=4)
    np.testing.assert_allclose(forces, np.outer([1, 1, -2, 0], [0, 2 * 3 / 125]), rtol=1e-6)
    assert barnes_hut(np.zeros((0, 2)), []).shape == (0, 2)


@pytest.mark.parametrize(
    ("masses", "theta", "complaint"),
    [([1, -1], 0, "row 1"), ([np.nan, 1], 0, "row 0"), ([1], 0, "2 numbers"), ([1, 1], 2, "theta")],
)
def test_bad_bodies_are_named(device, masses, theta, complaint):
    with pytest.raises(gpulab.Error, match=complaint):
        barnes_hut([[0, 0], [1, 1]], masses, theta=theta)


def test_the_workloads_have_no_races(on_emulator, strategy, bodies, airports, airport_tree):
    with gpulab.sanitize(strict=True):
        assert np.isfinite(barnes_hut(bodies[0][:70], bodies[1][:70], **strategy)).all()
        if strategy["stack"] != "stackless":
            check_nearest(airport_tree, airports, airports[:40], 3, strategy)
            assert n_queens(8, **strategy) == 92

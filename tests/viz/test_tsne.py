import numpy as np
import pytest
from sklearn.manifold import TSNE, trustworthiness

from lexloom import WordVectors
from lexloom.viz.maps.repulsion import exact_repulsion, grid_repulsion
from lexloom.viz.maps.tsne import tsne


def table(matrix, **options):
    return WordVectors(map(str, range(len(matrix))), matrix, **options)


def scattered(count, spread):
    xy = np.random.default_rng(0).normal(0, spread, (count, 2))
    return (xy @ [1, 1j]).astype(np.complex64)


def test_exact_repulsion_is_the_gradient_of_the_normaliser():
    def log_total(points):
        weights = 1 / (1 + np.abs(np.subtract.outer(points, points)) ** 2)
        return np.log(weights.sum() - len(points))

    points = scattered(20, 2)
    nudge = 1e-5 * (np.arange(20) == 3)
    slopes = [log_total(points + d * nudge) - log_total(points - d * nudge) for d in (1, 1j)]
    # t-SNE's gradient carries a factor of 4, which the learning rate absorbs.
    assert exact_repulsion(points)[3] == pytest.approx(-complex(*slopes) / 2e-5 / 4, rel=1e-3)


@pytest.mark.parametrize("spread", [2, 10, 20])
def test_the_grid_approximates_exact_repulsion(spread):
    points = scattered(1500, spread)
    exact = exact_repulsion(points)
    # The grid blurs the force between the closest pairs, which is most of it on a sparse map.
    assert np.linalg.norm(grid_repulsion(points) - exact) < 0.25 * np.linalg.norm(exact)


@pytest.mark.parametrize("exact_up_to", [0, 1000], ids=["grid", "exact"])
def test_it_keeps_neighbours_as_well_as_scikit_learn(monkeypatch, exact_up_to):
    monkeypatch.setattr("lexloom.viz.maps.repulsion._EXACT_UP_TO", exact_up_to)
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(10, 16)).repeat(20, axis=0) + rng.normal(0, 0.7, (200, 16))
    ours = tsne(table(matrix, metric="distance"))
    theirs = TSNE(perplexity=14, random_state=0).fit_transform(matrix)
    assert trustworthiness(matrix, ours) > trustworthiness(matrix, theirs) - 0.015


def test_a_cosine_map_ignores_the_lengths_of_vectors():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(30, 4))
    stretched = matrix * 2.0 ** rng.integers(-5, 5, (30, 1))
    assert np.array_equal(tsne(table(matrix)), tsne(table(stretched)))


@pytest.mark.parametrize("metric", ["cosine", "distance"])
@pytest.mark.parametrize("count", [1, 2, 3, 14])
@pytest.mark.parametrize("scale", [0, 1e-30, 1, 1e30])
def test_few_equal_or_extreme_vectors_get_finite_places(metric, count, scale):
    for matrix in (np.ones((count, 3)), np.random.default_rng(0).normal(size=(count, 3))):
        coordinates = tsne(table(scale * matrix, metric=metric))
        assert coordinates.shape == (count, 2)
        assert np.isfinite(coordinates).all()

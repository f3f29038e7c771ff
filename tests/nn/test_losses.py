import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose

from lexloom.models.bag.losses import apply_sigmoid, tally_sigmoid_loss
from lexloom.nn.softmax import LOSS, SEEN, add_bias, cross_entropy, exponentiate


def test_the_polynomial_exp_is_nearly_as_exact_as_float32():
    powers = np.linspace(-40, 0, 400_001, dtype=np.float32)
    values = powers.copy()
    total = exponentiate(values, np.float32(0))
    errors = np.abs(values / np.exp(powers.astype(float)) - 1)
    assert errors.max() < 3e-6
    assert errors[powers > -5].max() < 6e-7
    assert values[-1] == 1
    assert total == pytest.approx(values.sum(dtype=float), rel=1e-3)


def test_exp_of_a_very_low_power_is_tiny_and_never_denormal():
    values = np.array([-60, -100, -1e4, -3e38, -np.inf], np.float32)
    exponentiate(values, np.float32(0))
    assert ((values >= np.finfo(np.float32).tiny) & (values < 1e-15)).all()


def test_sigmoid_is_exact_and_never_overflows():
    logits = np.r_[np.linspace(-30, 30, 6001), -1e30, 1e30].astype(np.float32)
    values = logits.copy()
    apply_sigmoid(values)
    assert_allclose(values[:-2], reference.sigmoid(logits[:-2].astype(float)), rtol=3e-6)
    assert_allclose(values[-2:], [0, 1], atol=1e-15)


@pytest.mark.parametrize("size", [1, 2, 17, 250, 1000])
@pytest.mark.parametrize("spread", [1, 300])
def test_softmax_loss_and_gradient_equal_the_reference(size, spread):
    random = np.random.default_rng(size)
    logits, bias = random.normal(0, spread, (2, size)).astype(np.float32)
    exact = (logits + bias).astype(float)
    targets = np.r_[random.integers(size, size=3), exact.argmax()].astype(np.int32)
    loss, gradient = reference.softmax_loss(exact[None], reference.count_matrix([targets], size))
    top = add_bias(logits, bias)
    found = cross_entropy(logits, np.float32(top), targets)
    assert (top, found) == (exact.max(), pytest.approx(loss, 1e-5, 1e-6))
    assert_allclose(logits, gradient[0], atol=1e-5)


@pytest.mark.parametrize("size", [1, 3, 112, 113, 735])
@pytest.mark.parametrize("spread", [0, 1, 300])
def test_sigmoid_loss_equals_the_reference(size, spread):
    logits = np.random.default_rng(size).normal(0, spread, size).astype(np.float32)
    targets, tally = np.arange(0, size, 50, dtype=np.int32), np.zeros(3)
    tally_sigmoid_loss(logits, targets, tally)
    loss, _ = reference.sigmoid_loss(logits.astype(float), reference.count_matrix([targets], size))
    assert tally[LOSS] == pytest.approx(loss, rel=1e-5, abs=1e-4)


def test_a_tally_of_200_million_examples_still_counts_one_more():
    tally = np.full(3, 2e8)
    tally_sigmoid_loss(np.zeros(1, "f"), np.zeros(1, np.int32), tally)
    assert tally[SEEN] == 2e8 + 1
    assert tally[LOSS] - 2e8 == pytest.approx(np.log(2), abs=1e-6)

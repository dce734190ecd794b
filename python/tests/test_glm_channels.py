import csv

import numpy as np
import pytest
from scipy.special import log_ndtr

from cavity import InputError, glm

LOSSES = {
    "square": lambda y, z: (y - z) ** 2,
    "absolute": lambda y, z: abs(y - z),
    "phase": lambda y, z: (y - abs(z)) ** 2,
    "huber:0.4": lambda y, z: np.where(abs(y - z) < 0.4, (y - z) ** 2, 0.8 * abs(y - z) - 0.16),
    "logistic": lambda y, z: np.logaddexp(0, -y * z),
    "probit:0.7": lambda y, z: -log_ndtr(y * z / 0.7),
    "sign:0.3": lambda y, z: np.where(y * z >= 0.3, 0, np.inf),
}


def test_reference_values(shared_data):
    with open(shared_data / "glm" / "channel_values.csv") as file:
        rows = list(csv.reader(file))[1:]
    assert len(rows) == 18
    for side, name, *numbers in rows:
        first, beta, s, field, between, within, *expected = map(float, numbers)
        if side == "out":
            name = name.replace("abs_square", "phase")
            found = glm.output_channel(name, first, field, between, within, beta=beta, s=s)
            by_function = glm.output_channel(LOSSES[name], first, field, between, within, beta=beta, s=s)
            np.testing.assert_allclose(by_function, expected, rtol=0, atol=1e-7)
        else:
            name = name if name == "pm1" else f"{name}:{first}"
            found = glm.input_channel(name, field, between, within, beta=beta, s=s)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("beta", [1, 2.5, np.inf])
@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_equals_its_function(name, beta):
    fields = 1, [-3, 0.2, 1.3], [0.6, 0.05, 0], 0.4
    named, given = (glm.output_channel(loss, *fields, beta=beta, s=1.7) for loss in (name, LOSSES[name]))
    np.testing.assert_allclose(given, named, rtol=1e-6, atol=1e-6)


def test_gauss_bernoulli_is_the_posterior_of_its_prior():
    B, precision, density, variance = np.linspace(-4, 4, 9), 2.0, 0.2, 3.0
    slab = 1 / (precision + 1 / variance)
    odds = density / (1 - density) * np.sqrt(slab / variance) * np.exp(B**2 * slab / 2)
    found = glm.input_channel(f"gauss-bernoulli:{density},{variance}", B, 0, precision, beta=1)
    np.testing.assert_allclose(found.x, odds / (1 + odds) * B * slab, atol=1e-14)


@pytest.mark.parametrize("beta", [1, np.inf])
@pytest.mark.parametrize("name", ["square", "absolute", "phase", "huber", "probit", "sign"])
def test_extreme_fields_give_finite_moments(name, beta):
    omega, V0, V1 = np.meshgrid([-1e3, -1, 0, 1e-9, 30], [0, 1e-20, 1e-6, 100], [1e-9, 1, 1e4])
    found = glm.output_channel(name, 1, omega, V0, V1, beta=beta, s=3)
    assert np.isfinite(found).all() and (found.gamma0 >= 0).all()


def test_bad_fields_are_refused():
    with pytest.raises(InputError, match="exists only where"):
        glm.input_channel("l1", 0, 1, 1, s=2)
    with pytest.raises(InputError, match="V0 must not be negative"):
        glm.output_channel("square", 0, 0, -1, 1)
    with pytest.raises(InputError, match=r"the loss is -?nan"):
        glm.output_channel(lambda y, z: z * np.nan, 0, 0, 1, 1)
    with pytest.raises(InputError, match="must return"):
        glm.input_channel(lambda x: x.sum(), 0, 0, 1)

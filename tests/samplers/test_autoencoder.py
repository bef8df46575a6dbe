import pickle
import sys
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from manifill import DAESampler
from manifill.samplers.machinery.network import ACTIVATIONS, Training
from support.samplers import classes

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("hidden", "n_rows"), [((7,), 20), ((6, 2, 5), 150)])
def test_training_matches_autograd_and_torch_s_adam(activation, hidden, n_rows):
    rows = np.random.default_rng(0).standard_normal((n_rows, 4))
    training = Training(hidden, activation, 0.2, np.full(4, 0.1), 25, 0.01, "cpu", key=3)
    weights = torch.tensor(training.first_weights(4), requires_grad=True)
    shapes = [(outputs, inputs + 1) for inputs, outputs in pairwise([4, *hidden, 4])]

    def forward(values):
        for depth, flat in enumerate(weights.split([a * b for a, b in shapes])):
            layer = flat.view(shapes[depth])
            values = getattr(torch, activation)(values) if depth else values
            values = values @ layer[:, :-1].T + layer[:, -1]
        return values

    optimizer = torch.optim.Adam([weights])
    for step, (noisy, clean) in enumerate(training.batches(rows), 1):
        optimizer.param_groups[0]["lr"] = training.rate(step)
        optimizer.zero_grad()
        ((forward(noisy[:-1].T) - clean.T).square().sum() / 2).backward()
        optimizer.step()
    expected = forward(torch.tensor(rows, dtype=torch.float32)).detach()
    assert_allclose(training.run(rows)(rows), expected, atol=1e-4)


def test_noisy_start_points_come_back_to_the_class_s_plane():
    rng = np.random.default_rng(0)
    plane = np.linalg.qr(rng.normal(size=(10, 2)))[0].T
    X = np.vstack([rng.normal(size=(200, 2)) @ plane, rng.normal(size=(300, 10))])
    sampler = DAESampler(jitter=0, spread=0.5, random_state=0)
    new = sampler.fit(X, np.repeat([1, 0], [200, 300])).sample(500)[0]
    off_plane = new - new @ plane.T @ plane
    assert off_plane.std() < 0.1 * new.std()  # The start points' share is over 0.4.


def test_torch_s_global_state_neither_changes_nor_matters():
    X, y = classes(40, 10)
    expected = DAESampler(random_state=0).fit_resample(X, y)[0]

    def state():
        flags = torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled()
        return torch.get_rng_state().tolist(), flags

    torch.set_default_dtype(torch.float64)
    try:
        with torch.random.fork_rng([]), torch.no_grad(), torch.autocast("cpu"):
            torch.manual_seed(1)
            before = state()
            assert_array_equal(DAESampler(random_state=0).fit_resample(X, y)[0], expected)
            assert state() == before
    finally:
        torch.set_default_dtype(torch.float32)


def test_without_torch_fitting_says_how_to_install_it_and_sampling_works(monkeypatch):
    X, y = classes(40, 10)
    fitted = DAESampler().fit(X, y)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).sample(5)[0], fitted.sample(5)[0])
    with pytest.raises(ImportError, match="pip install torch"):
        DAESampler().fit(X, y)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize(("rows", "columns"), [(10, 4), (25, 256), (200, 20)])
def test_cuda_trains_the_network_that_the_processor_does(rows, columns):
    X, y = classes(300, rows, columns=columns)
    state = torch.cuda.get_rng_state()
    torch.cuda.reset_peak_memory_stats()
    idle = torch.cuda.memory_allocated()
    first, second, on_cpu = (
        DAESampler(device=device, steps=100, bounded=False, random_state=0).fit_resample(X, y)[0]
        for device in ("cuda", "cuda", "cpu")
    )
    assert torch.cuda.max_memory_allocated() > idle + 10_000
    assert torch.equal(torch.cuda.get_rng_state(), state)
    assert_array_equal(first, second)
    assert_allclose(first, on_cpu, atol=0.02)


@pytest.mark.parametrize(
    "bad",
    [
        {"hidden_layers": 8},
        {"hidden_layers": ()},
        {"hidden_layers": (8, 0)},
        {"hidden_layers": (10**7, 10**7)},
        {"activation": "gelu"},
        {"training_noise": -1},
        {"jitter": "much"},
        {"start": "anywhere"},
        {"spread": -1},
        {"steps": 0},
        {"learning_rate": 0},
        {"learning_rate": 1e6, "activation": "relu", "hidden_layers": (8,) * 9},
        {"device": "abacus"},
        {"device": "cuda:99"},
    ],
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises((TypeError, ValueError), match=next(iter(bad))):
        DAESampler(random_state=0, **bad).fit(*classes(9, 4))

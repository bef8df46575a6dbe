"""A small denoising autoencoder: trained with torch, and run with NumPy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from manifill import _core
from manifill._checks import check_memory
from manifill._progress import progress
from manifill._stored import record
from manifill._types import Floats

BATCH_ROWS = 128
_CELLS_AT_ONCE = 1 << 18  # of noisy batches, made and moved to the device together
_MOMENTUM, _SQUARES_MOMENTUM, _EPSILON = 0.9, 0.999, 1e-8  # Adam's (Kingma and Ba, 2015)
_WEIGHTS, _ORDER, _NOISE = range(3)


class _Activation(NamedTuple):
    of_array: Callable[[Floats], Floats]
    # Multiplies a tensor of errors by the activation's slope, in place, given its outputs.
    backward: Callable[[Any, Any], Any]


# The keys are also the names of tensor methods.
ACTIVATIONS = {
    "tanh": _Activation(np.tanh, lambda error, y: error.addcmul_(error * y, y, value=-1)),
    "sigmoid": _Activation(
        lambda x: (1 + np.tanh(x / 2)) / 2, lambda error, y: error.mul_(y - y * y)
    ),
    "relu": _Activation(lambda x: np.maximum(x, 0), lambda error, y: error.mul_(y.sign())),
}


@record("network")
@dataclass
class Network:
    layers: list[Floats]  # each has a row of weights for each output, and then its bias
    activation: str

    def __call__(self, values: Floats) -> Floats:
        values = values.astype(np.float32)
        for depth, layer in enumerate(self.layers):
            inputs = ACTIVATIONS[self.activation].of_array(values) if depth else values
            values = inputs @ layer[:, :-1].T + layer[:, -1]
        return values


@dataclass
class Training:
    hidden: Sequence[int]
    activation: str
    noise: float
    jitter: Floats  # the deviation by column of noise that is added to the targets too
    steps: int
    learning_rate: float
    device: Any
    key: int

    def run(self, rows: Floats) -> Network:
        """Minimise the squared error between rows and the network's output for noisy copies.

        At these sizes autograd and torch.optim cost several times the arithmetic, so the gradient
        and Adam are written out. All random numbers are manifill's, which leaves torch's alone.
        """
        import torch

        weights = torch.from_numpy(self.first_weights(rows.shape[1])).to(self.device)
        gradient, mean, squares = (torch.zeros_like(weights) for _ in range(3))
        differentiate = self._differentiator(weights, gradient, rows)
        with (
            torch.inference_mode(),
            torch.autocast(weights.device.type, enabled=False),
            progress("Training the autoencoder", self.steps) as advance,
        ):
            for step, (noisy, clean) in enumerate(self.batches(rows), 1):
                differentiate(noisy, clean)
                mean.lerp_(gradient, 1 - _MOMENTUM)
                squares.lerp_(gradient.square_(), 1 - _SQUARES_MOMENTUM)
                rate = self.rate(step) * (1 - _SQUARES_MOMENTUM**step) ** 0.5
                torch.sqrt(squares, out=gradient).add_(_EPSILON)
                weights.addcdiv_(mean, gradient, value=-rate / (1 - _MOMENTUM**step))
                advance()
        trained = weights.cpu().numpy()
        if not np.isfinite(trained).all():
            raise ValueError(f"Training diverged; learning_rate={self.learning_rate} is too large.")
        return Network(self._split(trained, rows.shape[1]), self.activation)

    def rate(self, step: int) -> float:
        """The learning rate, which falls over the second half so that the weights settle."""
        return self.learning_rate * min(1.0, 2 * (self.steps + 1 - step) / self.steps)

    def first_weights(self, columns: int) -> Floats:
        size = sum((inputs + 1) * outputs for inputs, outputs in self._shapes(columns))
        check_memory(32 * size, f"hidden_layers={self.hidden}")
        flat = _core.uniforms(_core.derive(self.key, _WEIGHTS), 0, 1, size, 1)[0] * 2 - 1
        for layer in self._split(flat, columns):
            layer /= np.sqrt(layer.shape[1] - 1)
        return np.asarray(flat, np.float32)

    def batches(self, rows: Floats) -> Iterator[tuple[Any, Any]]:
        """For each step, noisy and clean rows as columns, the noisy above a row of ones."""
        import torch

        size, columns = min(len(rows), BATCH_ROWS), rows.shape[1]
        order_key, noise_key = (_core.derive(self.key, use) for use in (_ORDER, _NOISE))
        stride = max(1, _CELLS_AT_ONCE // (size * columns))
        for first in range(0, self.steps, stride):
            start, count = first * size, min(stride, self.steps - first) * size
            clean = rows[_core.shuffled_cycles(order_key, len(rows), start, count, 1)]
            normals = _core.normals(noise_key, start, count, 2 * columns, 1)
            clean += self.jitter * normals[:, :columns]
            noisy = np.c_[clean + self.noise * normals[:, columns:], np.ones(count)]
            tensors = [
                torch.from_numpy(part.astype(np.float32)).to(self.device) for part in (noisy, clean)
            ]
            yield from zip(
                *(part.view(count // size, size, -1).mT for part in tensors), strict=True
            )

    def _differentiator(self, weights: Any, gradient: Any, rows: Floats) -> Any:
        """A function of a batch that writes the gradient of half its summed squared error."""
        import torch

        layers, gradients = (self._split(flat, rows.shape[1]) for flat in (weights, gradient))
        # A last row of ones carries the biases, and views are made once: each call costs time.
        inputs = [weights.new_ones(width + 1, min(len(rows), BATCH_ROWS)) for width in self.hidden]
        outputs, turned = [part[:-1] for part in inputs], [part.T for part in inputs]
        back = [layer[:, :-1].T for layer in layers[1:]]
        activate = getattr(torch.Tensor, f"{self.activation}_")
        backward = ACTIVATIONS[self.activation].backward

        def differentiate(noisy: Any, clean: Any) -> None:
            for layer, source, output in zip(layers, [noisy, *inputs], outputs, strict=False):
                activate(torch.mm(layer, source, out=output))
            error = clean.addmm(layers[-1], inputs[-1], beta=-1)
            for depth in reversed(range(len(inputs))):
                torch.mm(error, turned[depth], out=gradients[depth + 1])
                error = backward(back[depth].mm(error), outputs[depth])
            torch.mm(error, noisy.T, out=gradients[0])

        return differentiate

    def _shapes(self, columns: int) -> Iterator[tuple[int, int]]:
        return pairwise([columns, *self.hidden, columns])

    def _split(self, flat: Any, columns: int) -> list[Any]:
        """Views of an array or a tensor of all weights, one for each layer."""
        layers = []
        for inputs, outputs in self._shapes(columns):
            layers.append(flat[: (inputs + 1) * outputs].reshape(outputs, inputs + 1))
            flat = flat[(inputs + 1) * outputs :]
        return layers

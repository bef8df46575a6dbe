"""Train a small network on digits of which three are rare, with and without new rows."""

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.model_selection import train_test_split
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from manifill import SMOTE, LocalManifoldSampler
from manifill.torch import BalancedBatches

RARE_DIGITS, RARE_ROWS = [3, 8, 9], 5
STEPS, BATCH_SIZE = 400, 50


def load():
    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)
    X, X_test, y, y_test = train_test_split(
        images, digits.target, test_size=0.4, stratify=digits.target, random_state=0
    )
    keep = ~np.isin(y, RARE_DIGITS)
    for digit in RARE_DIGITS:
        keep[np.flatnonzero(y == digit)[:RARE_ROWS]] = True
    return *map(torch.from_numpy, (X[keep], y[keep], X_test)), y_test


def epochs(loader):
    while True:
        yield from loader


def train(loader):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(1, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(576, 10))
    optimizer = torch.optim.Adam(network.parameters(), lr=0.005)
    for _, (images, labels) in zip(range(STEPS), epochs(loader), strict=False):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(images), labels).backward()
        optimizer.step()
    return network


def main():
    X, y, X_test, y_test = load()
    loaders = {"real rows only": DataLoader(TensorDataset(X, y), BATCH_SIZE, shuffle=True)}
    for sampler in (SMOTE(), LocalManifoldSampler()):
        dataset = BalancedBatches(sampler, X, y, BATCH_SIZE)
        loaders[type(sampler).__name__] = DataLoader(dataset, batch_size=None)
    print(f"{'':22}{'balanced accuracy':>18}{'recall of rare digits':>23}")
    for name, loader in loaders.items():
        predicted = train(loader)(X_test).argmax(dim=1).numpy()
        balanced = balanced_accuracy_score(y_test, predicted)
        rare = recall_score(y_test, predicted, labels=RARE_DIGITS, average="macro")
        print(f"{name:22}{balanced:18.3f}{rare:23.3f}")


if __name__ == "__main__":
    main()

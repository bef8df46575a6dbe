"""Picks the kind of table for a user's container."""

from typing import Any

import numpy as np

from manifill._checks import check_shape
from manifill.tables.arrays import ArrayTable
from manifill.tables.labels import Labels, read_labels
from manifill.tables.roles import Roles
from manifill.tables.table import Table


def read_table(X: Any, roles: Roles | None = None, n_jobs: int | None = None) -> Table:
    values = np.asarray(X)
    check_shape(values.shape, "X")
    if values.dtype.kind not in "biuf":
        raise TypeError(f"X has dtype {values.dtype}, which is not numeric.")
    return ArrayTable(values, roles or Roles(), n_jobs)


def read_labelled(
    X: Any, y: Any, roles: Roles | None = None, n_jobs: int | None = None
) -> tuple[Table, Labels]:
    table = read_table(X, roles, n_jobs)
    return table, read_labels(y, table.n_rows)

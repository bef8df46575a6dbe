"""The one layer between users' containers and the matrices that the kernels read."""

from manifill.tables.labels import Labels
from manifill.tables.reading import read_labelled, read_table
from manifill.tables.roles import Roles
from manifill.tables.statistics import Statistics
from manifill.tables.table import Columns, NewRows, Rows, Table

__all__ = [
    "Columns",
    "Labels",
    "NewRows",
    "Roles",
    "Rows",
    "Statistics",
    "Table",
    "read_labelled",
    "read_table",
]

"""The one layer between users' containers and the matrices that the kernels read."""

from manifill.tables.encoding import Encoding
from manifill.tables.labels import Labels, open_labelled, read_labelled
from manifill.tables.reading import read_table
from manifill.tables.roles import Roles
from manifill.tables.statistics import Statistics
from manifill.tables.table import Columns, NewRows, Rows, Table

__all__ = [
    "Columns",
    "Encoding",
    "Labels",
    "NewRows",
    "Roles",
    "Rows",
    "Statistics",
    "Table",
    "open_labelled",
    "read_labelled",
    "read_table",
]

"""The one layer between users' containers and the matrices that the kernels read."""

from manifill.tables.columns import NO_ROWS, Columns, NewRows
from manifill.tables.containers import Output
from manifill.tables.encoding import Encoding
from manifill.tables.labels import Labels, read_labelled
from manifill.tables.roles import Roles
from manifill.tables.statistics import Statistics
from manifill.tables.table import KeptTable, Rows, Table, read_table

__all__ = [
    "NO_ROWS",
    "Columns",
    "Encoding",
    "KeptTable",
    "Labels",
    "NewRows",
    "Output",
    "Roles",
    "Rows",
    "Statistics",
    "Table",
    "read_labelled",
    "read_table",
]

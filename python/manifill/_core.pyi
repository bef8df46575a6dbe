import collections.abc
import enum
import typing

import numpy
from numpy.typing import ArrayLike, NDArray

_Floats: typing.TypeAlias = NDArray[numpy.floating[typing.Any]]
_Snap: typing.TypeAlias = tuple[typing.Any, ArrayLike | None, int]
_Csr: typing.TypeAlias = tuple[ArrayLike, ArrayLike, ArrayLike, int]
_SvmRows: typing.TypeAlias = _Floats | _Csr | tuple[_Floats]  # the last holds a kernel's values

class Shape(enum.Enum):
    linear = ...
    poly = ...
    rbf = ...
    sigmoid = ...
    squared_distance = ...

class Kernel:
    def __init__(
        self, shape: Shape, gamma: float = 1.0, offset: float = 0.0, degree: int = 1
    ) -> None: ...

class SearchRows:
    def __init__(
        self,
        numbers: _Floats | _Csr,
        codes: ArrayLike,
        has_gaps: bool,
        mismatch: float,
    ) -> None: ...
    def find_repeats(self, n_jobs: int | None) -> list[NDArray[numpy.int64]]: ...
    def find_shelters(
        self, k: int, others: SearchRows, n_jobs: int | None
    ) -> tuple[NDArray[typing.Any], ...]: ...
    def prepare(self, n_jobs: int | None, is_rough: bool = False) -> None: ...
    def search(
        self,
        queries: SearchRows | None,
        k: int,
        own_rows: ArrayLike | None = None,
        among: ArrayLike | None = None,
        radii: ArrayLike | None = None,
        is_rough: bool = False,
        engine: str | None = None,
        n_jobs: int | None = None,
    ) -> tuple[NDArray[numpy.float64], NDArray[numpy.int64], dict[str, int]]: ...
    def typical_copies(self) -> float: ...

class Status(enum.Enum):
    imprecise = ...
    inseparable = ...
    out_of_steps = ...
    overflow = ...
    solved = ...

class Outcome:
    @property
    def intercept(self) -> float: ...
    @property
    def largest_gap(self) -> float: ...
    @property
    def margin_width(self) -> float: ...
    @property
    def status(self) -> Status: ...
    @property
    def steps(self) -> int: ...

def active_instruction_set() -> str: ...
def add_svm_decisions(
    support_vectors: _SvmRows,
    counts: NDArray[numpy.int64],
    weights: NDArray[numpy.float64],
    rows: _SvmRows,
    kernel: Kernel,
    sums: NDArray[numpy.float64],
    n_jobs: int | None,
) -> None: ...
def column_moments(
    values: NDArray[numpy.float32] | NDArray[numpy.float64], n_jobs: int | None
) -> NDArray[numpy.float64]: ...
def sparse_moments(rows: _Csr) -> NDArray[numpy.float64]: ...
def merge_moments(blocks: ArrayLike) -> NDArray[numpy.float64]: ...
def clipped_sums(rows: ArrayLike, maps: ArrayLike) -> NDArray[numpy.float32]: ...
def restore_repeats(
    distances: ArrayLike,
    indices: ArrayLike,
    k: int,
    lists: ArrayLike | None,
    next_copies: ArrayLike | None,
    own_rows: ArrayLike | None,
    n_jobs: int | None,
) -> tuple[NDArray[numpy.float64], NDArray[numpy.int64]]: ...
def copy_rows(
    sources: collections.abc.Sequence[numpy.ndarray],
    targets: collections.abc.Sequence[numpy.ndarray],
    positions: ArrayLike | None,
    n_jobs: int | None,
    scan: bool = False,
) -> tuple[bool, bool]: ...
def deal_slots(
    slots: ArrayLike, share: int, total: int, remainder: int
) -> tuple[NDArray[numpy.int64], NDArray[numpy.int64]]: ...
def derive(key: int, counter: int) -> int: ...
def distinct(values: numpy.ndarray) -> tuple[NDArray[numpy.int32], NDArray[numpy.int64]]: ...
def draw_diagonal_gaussians(
    model: object, draw: object, snap: _Snap | None, out: _Floats
) -> None: ...
def draw_gaussians(model: object, draw: object, snap: _Snap | None, out: _Floats) -> None: ...
def draw_local(model: object, draw: object, snap: _Snap | None, out: _Floats) -> None: ...
def interpolate(
    rows: _Floats,
    seeds: ArrayLike,
    partners: ArrayLike,
    spans: ArrayLike,
    reach: ArrayLike | None,
    key: int,
    start: int,
    snap: _Snap | None,
    targets: collections.abc.Sequence[numpy.ndarray],
    n_jobs: int | None,
) -> None: ...
def interpolate_sparse(
    rows: _Csr,
    seeds: ArrayLike,
    partners: ArrayLike,
    spans: ArrayLike,
    reach: ArrayLike | None,
    key: int,
    start: int,
    snap: _Snap | None,
    n_jobs: int | None,
) -> tuple[NDArray[typing.Any], NDArray[numpy.int64], NDArray[numpy.int64]]: ...
def kernel_matrix(
    X: _Floats, Y: _Floats | None, kernel: Kernel, out: _Floats, n_jobs: int | None
) -> None: ...

FOREST_COLUMN_STEP: int

def leaf_shares(
    own: ArrayLike,
    others: ArrayLike,
    candidates: ArrayLike,
    trees: int,
    key: int,
    n_jobs: int | None,
) -> NDArray[numpy.float32]: ...
def list_means(
    rows: ArrayLike, lists: ArrayLike, n_jobs: int | None, rises_only: bool = False
) -> NDArray[numpy.float64]: ...
def normals(
    key: int, start: int, rows: int, columns: int, n_jobs: int | None
) -> NDArray[numpy.float64]: ...
def place_rows(
    source: numpy.ndarray,
    positions: ArrayLike | None,
    target: numpy.ndarray,
    slots: ArrayLike,
    n_jobs: int | None,
) -> None: ...
def read_objects(
    values: numpy.ndarray, kind_of: collections.abc.Callable[[type], int]
) -> tuple[NDArray[numpy.uint8], NDArray[numpy.int64]]: ...
def scan_blocks(
    arrays: collections.abc.Sequence[numpy.ndarray], n_jobs: int | None
) -> tuple[bool, bool]: ...
def shuffled_cycles(
    key: int, size: int, start: int, count: int, n_jobs: int | None
) -> NDArray[numpy.int64]: ...
def snap_rows(
    values: _Floats,
    snap: _Snap,
    start: int,
    n_jobs: int | None,
) -> None: ...
def learn_snapping(
    dense: tuple[numpy.ndarray, ArrayLike, numpy.ndarray] | None,
    sparse: tuple[numpy.ndarray, ArrayLike, ArrayLike] | None,
    codes: ArrayLike,
    n_in_class: int,
    ends: _Floats,
    is_constant: ArrayLike,
    leaves_class: bool,
    of_dtypes: _Floats | None,
    n_jobs: int | None,
) -> tuple[dict[str, typing.Any] | None, NDArray[numpy.int8], list[tuple[str, list[int]]]]: ...
def standardised(
    values: _Floats,
    origin: ArrayLike,
    scale: ArrayLike,
    n_jobs: int | None,
    largest: float = ...,
) -> NDArray[numpy.float64]: ...
def supported_instruction_sets() -> list[str]: ...
def limit_default_threads(cores: int) -> None: ...
def thread_count(n_jobs: int | None) -> int: ...
def train_svm(
    rows: _SvmRows,
    kernel: Kernel,
    labels: NDArray[numpy.int64],
    penalties: NDArray[numpy.float64],
    tolerance: float,
    most_steps: int,
    cache_bytes: int,
    shrinking: bool,
    weights: NDArray[numpy.float64],
    slacks: NDArray[numpy.float64],
    n_jobs: int | None,
) -> list[Outcome]: ...
def unboxed(
    rows: collections.abc.Sequence[typing.Any], width: int
) -> NDArray[typing.Any] | None: ...
def uniforms(
    key: int, start: int, rows: int, columns: int, n_jobs: int | None
) -> NDArray[numpy.float64]: ...
def use_instruction_set(name: str) -> None: ...
def vote(
    codes: ArrayLike, voters: ArrayLike, seeds: ArrayLike, key: int, start: int, n_jobs: int | None
) -> NDArray[numpy.int64]: ...

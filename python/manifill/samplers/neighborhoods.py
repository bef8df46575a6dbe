"""Parameters that give a number of neighbours, or an object that finds them."""

from typing import Any

from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from manifill._checks import check_integer


def neighbor_count(value: Any, name: str) -> tuple[int, Any]:
    """Read a count, or a neighbours object whose n_neighbors counts the row itself."""
    if hasattr(value, "kneighbors"):
        return check_integer(value.n_neighbors, f"{name}.n_neighbors", 2) - 1, value
    return check_integer(value, name), None


def neighbors_attribute(parameter: str) -> property:
    """imbalanced-learn's `nn_` attributes. Our search needs no such object, so they are lazy."""

    def build(sampler: Any) -> Any:
        from sklearn.neighbors import NearestNeighbors

        check_is_fitted(sampler)
        k, finder = neighbor_count(getattr(sampler, parameter), parameter)
        return NearestNeighbors(n_neighbors=k + 1) if finder is None else clone(finder)

    return property(build, doc=f"An unfitted neighbours object equivalent to `{parameter}`.")

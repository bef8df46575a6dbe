"""Matching the names that a user types to those that exist."""

import difflib
import unicodedata
from collections.abc import Sequence

_NAMES_LISTED = 20


def folded(name: str) -> str:
    """What remains of a name when case, outer spaces and the form of accents do not count."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def find(name: str, known: Sequence[str], kind: str) -> str:
    """Return the known name that is meant; `kind` says what is named, for the message."""
    if name in known:
        return name
    matches = [other for other in known if folded(other) == folded(name)]
    if len(matches) != 1:
        raise unknown(name, matches or known, kind)
    return matches[0]


def unknown(name: str, known: Sequence[str], kind: str) -> ValueError:
    by_folded = {folded(other): other for other in known}
    close = difflib.get_close_matches(folded(name), by_folded, n=1)
    guess = f"Did you mean {by_folded[close[0]]!r}? " if close else ""
    return ValueError(f"There is no {kind} {name!r}. {guess}Choose from {listing(known)}.")


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:_NAMES_LISTED])
    hidden = len(names) - _NAMES_LISTED
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown

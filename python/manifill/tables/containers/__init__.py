"""The containers that users bring. A library's module is imported when its data first arrives."""

from manifill.tables.containers.frame import (
    Frame,
    Output,
    check_paired,
    detach,
    frame_of,
    index_of,
    labelled,
    library_of,
    repeat,
    take,
)

__all__ = [
    "Frame",
    "Output",
    "check_paired",
    "detach",
    "frame_of",
    "index_of",
    "labelled",
    "library_of",
    "repeat",
    "take",
]

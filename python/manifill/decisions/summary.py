"""Findings and tables, as text for a terminal and as HTML for a notebook or a page."""

import textwrap
from collections.abc import Iterator, Sequence
from html import escape
from operator import add
from typing import NamedTuple, Self

_WIDTH = 80


class Grid(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def text(self) -> str:
        return "\n".join([textwrap.fill(self.caption, _WIDTH), *aligned([self.header, *self.rows])])

    def html(self) -> str:
        header = f"<tr>{_tagged('th', self.header)}</tr>"
        rows = "".join(f"<tr>{_tagged('td', row)}</tr>" for row in self.rows)
        caption = _tagged("p", [self.caption])
        return f"{caption}<table><thead>{header}</thead><tbody>{rows}</tbody></table>"


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Lines of a label and right-aligned figures, never cut to the terminal's width."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for width, cell in zip(widths, row, strict=True)]
        yield "  ".join([row[0] + gaps[0], *map(add, gaps[1:], row[1:])]).rstrip()


def _tagged(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


class Summary(str):
    """Text that shows itself without quotes at a prompt, and as tables in a notebook."""

    _html: str

    @classmethod
    def of(
        cls, headline: str, sentences: Sequence[str], grids: Sequence[Grid], remarks: Sequence[str]
    ) -> Self:
        reasons = " ".join(sentences)
        opening = f"{headline}\n{textwrap.fill(reasons, _WIDTH)}".rstrip()
        closing = "\n".join(
            textwrap.fill(remark, _WIDTH, initial_indent="- ", subsequent_indent="  ")
            for remark in remarks
        )
        summary = cls("\n\n".join([opening, *(grid.text() for grid in grids), closing]))
        summary._html = (
            f"<p>{_tagged('strong', [headline])} {escape(reasons)}</p>"
            f"{''.join(grid.html() for grid in grids)}<ul>{_tagged('li', remarks)}</ul>"
        )
        return summary

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._html

"""A table as plain text and as HTML. Whatever is in a cell stays text in both."""

import html
import textwrap
import unicodedata
from typing import NamedTuple

_LINE = 100  # characters
_LONGEST_CELL = 24
_MOST_ROWS = 40


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    remark: str  # the heading of a last, long column
    remarks: list[str]

    def shortened(self) -> "Grid":
        if len(self.rows) <= _MOST_ROWS:
            return self
        half, dots = _MOST_ROWS // 2, ["..."] * len(self.header)
        return self._replace(
            rows=[*self.rows[:half], dots, *self.rows[-half:]],
            remarks=[*self.remarks[:half], "", *self.remarks[-half:]],
        )


def printable(text: str, most: int | None = None) -> str:
    """A line break or an escape code in a name must not reach the terminal as one."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    return text if most is None or len(text) <= most else f"{text[: most - 8]}...{text[-5:]}"


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def as_text(grid: Grid) -> str:
    """The remarks go below the table, where there is room for them."""
    grid = grid.shortened()
    cells = [[printable(cell, _LONGEST_CELL) for cell in row] for row in [grid.header, *grid.rows]]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(
            " " * (width - _width(cell)) + cell for cell, width in zip(row, widths, strict=True)
        )
        for row in cells
    ]
    below = [f"{grid.header[0]}  {grid.remark}"]
    for (number, *_), remark in zip(grid.rows, grid.remarks, strict=True):
        start = f"{number:>{widths[0]}}  "
        wrapped = textwrap.fill(
            printable(remark), _LINE, initial_indent=start, subsequent_indent=" " * len(start)
        )
        below.append(wrapped or start.rstrip())
    return "\n".join([grid.title, "", *lines, "", *below])


def as_html(grid: Grid) -> str:
    grid = grid.shortened()

    def cell(tag: str, text: str, style: str = "") -> str:
        return f"<{tag}{style}>{html.escape(printable(text))}</{tag}>"

    def row(tag: str, cells: list[str], remark: str) -> str:
        last = cell(tag, remark, ' style="text-align: left"')
        return "<tr>" + "".join(cell(tag, text) for text in cells) + f"{last}</tr>"

    lines = [
        # Without these classes, a notebook would typeset what lies between two dollar signs.
        '<table class="tex2jax_ignore mathjax_ignore">',
        cell("caption", grid.title),
        f"<thead>{row('th', grid.header, grid.remark)}</thead><tbody>",
        *(row("td", *both) for both in zip(grid.rows, grid.remarks, strict=True)),
        "</tbody></table>",
    ]
    return "\n".join(lines)

"""The tables of `poise eval`."""

from collections.abc import Iterable

from rich.box import SIMPLE
from rich.table import Column, Table


def table(title: str, columns: Iterable[str], rows: Iterable[Iterable[str]] = ()) -> Table:
    """In a narrow terminal its cells wrap, and lose nothing."""
    headers = list(columns)
    made = Table(
        *(Column(header, overflow="fold") for header in headers),
        title=title,
        title_justify="left",
        box=SIMPLE,
        show_header=any(headers),
        pad_edge=False,
        collapse_padding=True,
    )
    for row in rows:
        made.add_row(*row)
    return made

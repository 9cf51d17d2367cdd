"""Printing. Names and paths come from outside, so they are never read as markup or escapes."""

import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any, TypeVar

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table
from rich.text import Text

from app.words import plain

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for a script.")]

T = TypeVar("T")

UNWRAPPED = 10_000

# A name must not end a command whose output goes to a pipe in a narrow code page, as on Windows.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(text: str, style: str = "") -> None:
    out.print(plain(text), style=style, soft_wrap=True)


def note(text: str, style: str = "yellow") -> None:
    """On standard error, where it does not mix with results."""
    err.print(plain(text), style=style, soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """No cell is cut short, and in a pipe each row stays on one line."""
    table = Table(*(Column(title, overflow="fold") for title in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else plain(cell)) for cell in row))
    console = out if out.is_terminal else Console(width=UNWRAPPED)
    console.print(table)


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


@contextmanager
def progress(title: str, total: int, hidden: bool = False) -> Iterator[Callable[[int], None]]:
    """A bar on standard error. Call what this yields with each amount that is done."""
    with _bar(err, redirect_stdout=False, disable=hidden) as bar:
        yield partial(bar.advance, bar.add_task(title, total=total))


def counted(
    work: Iterable[T], title: str, total: int, done: int = 0, console: Console = out
) -> Iterator[T]:
    """A bar on standard output, under which `say` may print. An earlier run finished `done`."""
    with _bar(console) as bar:
        yield from bar.track(work, total, done, description=title)


def _bar(console: Console, **options: Any) -> Progress:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, **options)

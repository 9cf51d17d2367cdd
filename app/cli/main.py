"""The entry point. Each command lives in its own module, which is imported only when needed."""

import importlib
import sys
from importlib import metadata
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.markup import escape
from typer.core import TyperGroup

from models.errors import DprimeError

COMMANDS = {
    "serve": "serve",
    "worker": "worker",
    "demo": "demo",
    "doctor": "doctor",
    "enroll": "enroll",
    "identify": "identify",
    "import": "bulk_import",
    "calibrate": "calibrate",
    "keys": "keys",
    "export": "export",
    "restore": "restore",
    "reembed": "reembed",
    "models": "models",
    "train": "train",
    "embed": "embed",
    "evaluate": "evaluate",
    "bench": "bench",
}
"""Command name → the module in this package whose `cli` is its Typer application."""


class LazyCommands(TyperGroup):
    """Keeps a client command from importing the server, and the server from importing torch."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        command = typer.main.get_command(
            importlib.import_module(f"app.cli.{COMMANDS[cmd_name]}").cli
        )
        command.name = cmd_name
        return command


# Locals in a traceback could hold keys and embeddings.
cli = typer.Typer(
    cls=LazyCommands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"dprime {metadata.version('dprime')}")
        raise typer.Exit


@cli.callback()
def dprime(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Open-set person identification from face, body and gait."""


def main() -> None:
    try:
        cli(prog_name="dprime")
    except DprimeError as error:
        Console(stderr=True, soft_wrap=True).print(f"[red]Error:[/] {escape(error.detail)}")
        sys.exit(1)

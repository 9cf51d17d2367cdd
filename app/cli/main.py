"""The entry point. Each command lives in its own module, which is imported only when needed."""

import pkgutil
import sys
from importlib import metadata
from typing import Annotated, Any

import typer
from rich.text import Text
from typer.core import TyperGroup

from app.cli.display import err
from models.errors import DprimeError

COMMANDS = {
    "serve": "serve:serve",
    "watch": "watch:watch",
    "worker": "worker:worker",
    "demo": "demo:demo",
    "doctor": "doctor:doctor",
    "enroll": "enroll:enroll",
    "identify": "identify:identify",
    "import": "bulk_import:bulk_import",
    "people": "people:cli",
    "calibrate": "calibrate:calibrate",
    "keys": "keys:cli",
    "outputs": "outputs:cli",
    "export": "export:export",
    "restore": "restore:restore",
    "reembed": "reembed:reembed",
    "models": "models:cli",
    "train": "train:cli",
    "embed": "embed:embed",
    "pack": "pack:pack",
    "curve": "curve:curve",
    "evaluate": "evaluate:evaluate",
    "bench": "bench:bench",
}
"""Command name → its function, or its group of subcommands, in this package."""


class LazyCommands(TyperGroup):
    """Keeps a client command from importing the server, and the server from importing torch."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        target = app = pkgutil.resolve_name(f"app.cli.{COMMANDS[cmd_name]}")
        if not isinstance(target, typer.Typer):
            app = typer.Typer(add_completion=False)
            app.command()(target)
        command = typer.main.get_command(app)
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
        err.print(Text.assemble(("Error: ", "red"), error.detail), soft_wrap=True)
        sys.exit(1)

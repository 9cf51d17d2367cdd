"""`dprime keys`: who may call the service."""

from typing import Annotated, Any

import typer

from app.cli.display import AsJson, note, say, show_json, show_table
from app.cli.options import Data
from app.connection import Client
from app.words import plain
from dprime_client.contract.keys import Role
from models.errors import BadInput

cli = typer.Typer(add_completion=False, no_args_is_help=True, help="Make, list and revoke keys.")


@cli.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    role: Annotated[Role, typer.Option(help="What it may do. Give a camera `device`.")],
    as_json: AsJson = False,
    camera: Annotated[str | None, typer.Option(help="Tie a device to this camera.")] = None,
) -> None:
    """Make a key. It is shown this once."""
    body = {"name": name, "role": role} | ({} if camera is None else {"camera": camera})
    with Client.from_environment(on_wait=note) as client:
        key = client.request("POST", "/keys", repeatable=False, json=body)
    _show_new(key, as_json)


@cli.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """Show every stored key, without its secret."""
    with Client.from_environment(on_wait=note) as client:
        keys = client.get("/keys")["items"]
    if as_json:
        show_json(keys)
    else:
        rows = [
            (key["id"], key["name"], key["role"], key["created_at"][:10], key.get("camera") or "")
            for key in keys
        ]
        show_table(("Id", "Name", "Role", "Created", "Camera"), rows)


@cli.command()
def revoke(key: Annotated[str, typer.Argument(help="Its id, or its name.")]) -> None:
    """Stop a key from working, at once."""
    with Client.from_environment(on_wait=note) as client:
        keys = client.get("/keys")["items"]
        found = [each for each in keys if key in (each["id"], each["name"])]
        if len(found) != 1:
            # What was typed is not repeated: it may be the secret itself.
            raise BadInput(
                "no_single_key",
                f"Expected one key with this id or name, found {len(found)}. "
                "`dprime keys list` shows the ids.",
            )
        client.request("DELETE", f"/keys/{found[0]['id']}", repeatable=False)
    say(f"Revoked the {found[0]['role']} key '{found[0]['name']}'.")


@cli.command()
def recover(data: Data = None, as_json: AsJson = False) -> None:
    """Make an admin key without having one. It needs access to the database itself."""
    from app.service import keys
    from app.settings import load_settings
    from app.store.location import existing_database

    settings = load_settings(data=data)
    with (
        existing_database(settings.database, settings.database_timeout) as database,
        database.write() as write,
    ):
        key = keys.recover(write)
    _show_new(key.model_dump(mode="json"), as_json)
    note("The lost key still works. Revoke it with `dprime keys revoke`.")


def _show_new(key: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show_json(key)
        return
    note(f"The {key['role']} key '{key['name']}', shown this once:", style="")
    print(plain(key["key"]))

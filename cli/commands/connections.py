"""The commands for connections."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cli.arguments import AsJson, Url, print_json, print_table, reporting_errors
from cli.commands.session import ask, fetch_all, segment, show_list, talk

if TYPE_CHECKING:
    from cli.remote import Remote

connections = typer.Typer(name="connections", help="The systems that connections are bound to. `apply` binds them.")


@connections.command("list")
def list_connections(url: Url = None, as_json: AsJson = False) -> None:
    """The connections, without their addresses, which hold secrets."""
    columns = {"Name": "name", "Family": "family", "Scheme": "scheme"}
    show_list(fetch_all(url, "/connections", "connections"), as_json, columns, "No connection is bound.")


@connections.command("test")
def try_connections(
    names: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    files: Annotated[
        list[str] | None, typer.Option("--file", "-f", help="Try those that this file declares, with no server.")
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Reach each system without changing it, from the server or from here."""

    async def conversation(server: Remote) -> list[Any]:
        chosen = names or [item["name"] async for item in server.pages("/connections", "connections")]
        return [await server.call("POST", f"/connections/{segment(name)}:test") for name in chosen]

    if files:
        from cli.local.reach import reach_declared
        from headrace.settings import load_settings

        with reporting_errors():
            results = asyncio.run(reach_declared(load_settings(), files, names or []))
    else:
        results = talk(url, conversation)
    rows = [(item["name"], "ok" if item["ok"] else "FAILED", item["message"]) for item in results]
    if as_json:
        print_json(results)
    else:
        print_table(("Name", "Result", "Details"), rows, "No connection is bound.")
    raise typer.Exit(0 if all(item["ok"] for item in results) else 1)


@connections.command()
def delete(name: str, url: Url = None) -> None:
    """Tasks that use it then fail."""
    ask(url, "DELETE", f"/connections/{segment(name)}")
    typer.echo(f"Deleted the connection {name}")

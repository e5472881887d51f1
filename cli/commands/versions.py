"""The commands for an integration's versions."""

import sys
from typing import Annotated, Any

import typer

from cli.arguments import AsJson, Url, local_time, plain_text, print_json
from cli.commands.session import ask, fetch_all, segment, show_list
from headrace.errors import shorten

versions = typer.Typer(name="versions", help="List an integration's versions, show one, and go back to one.")

_STATES = {"ACTIVE": "published", "SNAPSHOT": "retired", "DRAFT": "draft"}


def _given_values(version: dict[str, Any]) -> str:
    from headrace.expressions.values import to_text

    return ", ".join(f"{name}={shorten(to_text(version['config'][name]), 200)}" for name in version["givenConfig"])


@versions.command("list")
def list_versions(
    integration: str, limit: Annotated[int, typer.Option(min=1)] = 20, url: Url = None, as_json: AsJson = False
) -> None:
    """Newest first, with who published each and the config values that it was given."""
    found = fetch_all(
        url, f"/integrations/{segment(integration)}/versions", "versions", limit, pageSize=min(limit, 100)
    )
    columns = {
        "Version": "number",
        "State": lambda item: _STATES[item["state"]],
        "Published": lambda item: local_time(item["publishTime"]),
        "By": lambda item: item["publishedBy"] or "",
        "Given config values": _given_values,
    }
    show_list(found, as_json, columns, "It has no version.")


@versions.command()
def show(
    integration: str,
    version: Annotated[int | None, typer.Argument(min=1, help="By default, the published one.")] = None,
    unmasked: Annotated[bool, typer.Option("--unmasked", help="With its masked values. For admins.")] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Print a version's text as it was written, with its comments."""
    reply = ask(url, "GET", f"/integrations/{segment(integration)}/source", version=version, unmasked=unmasked)
    if as_json:
        return print_json(reply)
    if sys.stdout.isatty():
        return typer.echo("\n".join(map(plain_text, reply["content"].splitlines())))
    return typer.echo(reply["content"].encode(), nl=False)


@versions.command()
def rollback(
    integration: str,
    version: Annotated[
        int | None, typer.Argument(min=1, help="By default, the one that the published version replaced.")
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Publish an earlier version again, with the config values that it had. Runs that have started go on."""
    reply = ask(url, "POST", f"/integrations/{segment(integration)}:rollback", {"version": version})
    if as_json:
        return print_json(reply)
    for warning in reply["warnings"]:
        typer.secho(warning, fg="yellow", err=True)
    values = plain_text(_given_values(reply["version"]))
    line = f"Rolled {integration} back to version {reply['version']['number']}"
    return typer.echo(f"{line}, with {values}" if values else line)

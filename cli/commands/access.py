"""The commands for access keys and auth profiles."""

from typing import Annotated
from urllib.parse import quote

import typer

from cli.arguments import AsJson, Url, local_time, print_json, print_table
from cli.commands.session import V1, ask, fetch_all

keys = typer.Typer(name="keys", help="Issue and revoke the keys with which callers reach the server.")
profiles = typer.Typer(
    name="profiles", help="The auth profiles with which tasks reach other systems. `apply` creates them."
)


@keys.command()
def issue(
    name: Annotated[str, typer.Argument(help="Whose key it is. Decisions are recorded under this name.")],
    roles: Annotated[list[str], typer.Option("--role", help="invoker, approver, viewer or admin. May be repeated.")],
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Print a new key. It cannot be shown again."""
    issued = ask(url, "POST", "/keys", {"name": name, "roles": roles})
    return print_json(issued) if as_json else typer.echo(issued["key"])


@keys.command("list")
def list_keys(url: Url = None, as_json: AsJson = False) -> None:
    """Who has a key."""
    found = fetch_all(url, "/keys", "keys")
    rows = [(key["name"], ", ".join(key["roles"]), local_time(key["createTime"])) for key in found]
    return print_json(found) if as_json else print_table(("Name", "Roles", "Issued"), rows, "No key has been issued.")


@keys.command()
def revoke(name: str, url: Url = None) -> None:
    """The key stops working at once."""
    ask(url, "DELETE", f"/keys/{quote(name, safe='')}")
    typer.echo(f"Revoked the key of {name}")


@profiles.command("list")
def list_profiles(url: Url = None, as_json: AsJson = False) -> None:
    """The profiles, without their secrets."""
    found = fetch_all(url, f"{V1}/authConfigs", "authConfigs")
    rows = [(item["displayName"], item["credentialType"], item["name"].split("/")[-1]) for item in found]
    return print_json(found) if as_json else print_table(("Name", "Type", "Id"), rows, "There is no auth profile.")


@profiles.command()
def authorize(name: str, url: Url = None) -> None:
    """Print the address at which to give consent for an OAUTH2_AUTHORIZATION_CODE profile."""
    reply = ask(url, "POST", f"/oauth/consents/{quote(name, safe='')}")
    typer.echo(f"The provider must allow the redirect to {reply['redirectUri']}. Then open:\n{reply['url']}")


@profiles.command()
def delete(name: str, url: Url = None) -> None:
    """Tasks that name it then fail."""
    ask(url, "DELETE", f"{V1}/authConfigs/{quote(name, safe='')}")
    typer.echo(f"Deleted the auth profile {name}")

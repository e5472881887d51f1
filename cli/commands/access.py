"""The commands for access keys and auth profiles."""

from typing import Annotated

import typer

from cli.arguments import AsJson, Url, local_time, print_json
from cli.commands.session import V1, ask, fetch_all, segment, show_list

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
    columns = {
        "Name": "name",
        "Roles": lambda key: ", ".join(key["roles"]),
        "Issued": lambda key: local_time(key["createTime"]),
    }
    show_list(fetch_all(url, "/keys", "keys"), as_json, columns, "No key has been issued.")


@keys.command()
def revoke(name: str, url: Url = None) -> None:
    """The key stops working at once."""
    ask(url, "DELETE", f"/keys/{segment(name)}")
    typer.echo(f"Revoked the key of {name}")


@profiles.command("list")
def list_profiles(url: Url = None, as_json: AsJson = False) -> None:
    """The profiles, without their secrets."""
    columns = {"Name": "displayName", "Type": "credentialType", "Id": lambda item: item["name"].split("/")[-1]}
    show_list(fetch_all(url, f"{V1}/authConfigs", "authConfigs"), as_json, columns, "There is no auth profile.")


@profiles.command()
def authorize(name: str, url: Url = None) -> None:
    """Print the address at which to give consent for an OAUTH2_AUTHORIZATION_CODE profile."""
    reply = ask(url, "POST", f"/oauth/consents/{segment(name)}")
    typer.echo(f"The provider must allow the redirect to {reply['redirectUri']}. Then open:\n{reply['url']}")


@profiles.command()
def delete(name: str, url: Url = None) -> None:
    """Tasks that name it then fail."""
    ask(url, "DELETE", f"{V1}/authConfigs/{segment(name)}")
    typer.echo(f"Deleted the auth profile {name}")

"""`headrace connections test --file`: reaches the systems that a file names, from this process."""

from typing import Any

from cli.files.declarations import SECTIONS, Declaration, from_environment
from cli.files.documents import Selection, load_for_publishing
from cli.local.refresh_tokens import warn_of_refresh_tokens
from cli.server.scratch import open_scratch
from headrace.errors import HeadraceError
from headrace.service.connections import Connections
from headrace.service.credentials import CredentialStore
from headrace.settings import Settings
from headrace.store.vault import Vault
from headrace.store.versions import Versions


async def reach_declared(settings: Settings, paths: list[str], names: list[str]) -> list[dict[str, Any]]:
    """The results have the form of the API's."""
    declared = load_for_publishing(Selection(paths)).declarations
    connections = {item.name: item for item in declared if item.section is SECTIONS["connections"]}
    warn_of_refresh_tokens(declared)
    results = []
    async with open_scratch(settings) as scratch:
        bound = Connections(scratch.vault, Versions(scratch.database), scratch.connectors.test)
        for item in declared:
            await _keep_credential(scratch.vault, item)
        for name in dict.fromkeys(names or connections):
            try:
                if name in connections:
                    await bound.bind(name, from_environment(connections[name].body))
                results.append(await bound.test(name))
            except HeadraceError as error:
                results.append({"name": name, "ok": False, "message": error.message})
    return results


async def _keep_credential(vault: Vault, item: Declaration) -> None:
    with item.naming_errors():
        if item.section is SECTIONS["authConfigs"]:
            await CredentialStore(vault, "auth profile").create(from_environment(item.body))
        elif item.section is SECTIONS["certificates"]:
            await CredentialStore(vault, "certificate").create(from_environment(item.body))

"""`headrace connections test --file`: reaches the systems that a file names, from this process."""

from typing import Any

from api.google.credentials import chosen_id
from cli.files.declarations import SECTIONS, Declaration, from_environment
from cli.files.documents import Selection, load_for_publishing
from cli.server.scratch import open_scratch
from headrace.errors import HeadraceError
from headrace.security.auth_profiles import AuthProfile, Certificate
from headrace.security.connections import Connection
from headrace.settings import Settings
from headrace.store.vault import Vault
from headrace.validation import checked


async def reach_declared(settings: Settings, paths: list[str], names: list[str]) -> list[dict[str, Any]]:
    """The results have the form of the API's."""
    declared = load_for_publishing(Selection(paths)).declarations
    connections = {item.name: item for item in declared if item.section is SECTIONS["connections"]}
    results = []
    async with open_scratch(settings) as scratch:
        for item in declared:
            await _keep_credential(scratch.vault, item)
        for name in dict.fromkeys(names or connections):
            try:
                if name in connections:
                    connection = checked(Connection, from_environment(connections[name].body))
                    await scratch.vault.add("connection", name, name, connection.as_json())
                results.append({"name": name, "ok": True, "message": await scratch.connectors.test(name)})
            except HeadraceError as error:
                results.append({"name": name, "ok": False, "message": error.message})
    return results


async def _keep_credential(vault: Vault, item: Declaration) -> None:
    with item.naming_errors():
        if item.section is SECTIONS["authConfigs"]:
            profile = checked(AuthProfile, from_environment(item.body))
            await vault.add("auth profile", chosen_id(item.body), item.name, profile.as_json())
        elif item.section is SECTIONS["certificates"]:
            certificate = checked(Certificate, from_environment(item.body))
            await vault.add("certificate", chosen_id(item.body), item.name, certificate.as_json())

"""`headrace apply`: puts what files hold on a server."""

from typing import Any

import typer

from cli.commands.session import V1, segment
from cli.files.declarations import Declaration, from_environment
from cli.files.documents import Selection, load_for_publishing, report
from cli.remote import Remote
from headrace.errors import InvalidError

# Google's routes update with PATCH and create with POST. Ours do both with PUT.
_ROUTES = {
    "certificates": ("PATCH", f"{V1}/certificates"),
    "authConfigs": ("PATCH", f"{V1}/authConfigs"),
    "connections": ("PUT", "/connections"),
    "recipes": ("PUT", "/recipes"),
    "scheduledGroups": ("PUT", "/scheduled-groups"),
    "scheduledTasks": ("PUT", "/scheduled-tasks"),
    "brakes": ("PUT", "/brakes"),
}


async def _declare(server: Remote, declaration: Declaration) -> str:
    """Update the thing, or create it. Returns a line that says which."""
    method, route = _ROUTES[declaration.section.key]
    with declaration.naming_errors():
        body = from_environment(declaration.body)
        reply = await server.send(method, f"{route}/{segment(declaration.key)}", body)
        absent = reply.status_code == 404 and method == "PATCH"
        server.read(await server.send("POST", route, body) if absent else reply)
    return declaration.outcome(absent or reply.status_code == 201)


async def apply_files(server: Remote, selection: Selection, paused: bool, as_json: bool) -> list[dict[str, Any]]:
    batch = load_for_publishing(selection)
    if not (batch.loaded or batch.declarations):
        raise InvalidError(f"there is nothing to apply in {', '.join(selection.paths)}")
    lines = [await _declare(server, item) for item in batch.declarations if not item.section.needs_integrations]
    results = []
    for name, item in zip(batch.names, batch.loaded, strict=True):
        body = {"content": item.source.text, "fileFormat": item.source.format, "configParameters": item.config}
        if paused:  # First, so that no schedule fires in between.
            await server.call("POST", f"/brakes/{name}:pause")
        reply = await server.call("PUT", f"/integrations/{name}", body)
        # The server cannot know that the rest of the batch is about to follow.
        ahead = tuple(f"it calls {other}," for other in batch.names)
        warnings = [line for line in reply["warnings"] if not any(text in line for text in ahead)]
        results.append({"name": name, "changed": reply["changed"], "warnings": warnings})
        report(item.path, [problem for problem in item.compiled.warnings if str(problem) not in warnings])
        lines += [
            *(f"{item.path}: {line}" for line in warnings),
            f"{'Published' if reply['changed'] else 'Unchanged:'} {name}",
        ]
    lines += [await _declare(server, item) for item in batch.declarations if item.section.needs_integrations]
    typer.echo("\n".join(lines), err=as_json)
    return results

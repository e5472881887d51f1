"""`headrace doctor`."""

import asyncio
from dataclasses import asdict

import typer

from cli.arguments import AsJson, DataDir, TaskModules, Url, print_json, print_table, reporting_errors
from cli.commands.session import ask
from headrace.errors import HeadraceError


def doctor(url: Url = None, data_dir: DataDir = None, as_json: AsJson = False, _: TaskModules = None) -> None:
    """Check a deployment, and say what to do about each fault. Exit status 1 if there is one.

    With HEADRACE_TEMPORAL_ADDRESS and no --url, it checks from here. Otherwise it asks the server.
    """
    from headrace.settings import load_settings

    with reporting_errors():
        settings = load_settings(data_dir=data_dir)
        if settings.temporal_address and not url:
            from cli.local.doctor import examine_from_here

            findings = list(map(asdict, asyncio.run(examine_from_here(settings))))
        elif not (findings := ask(url, "POST", "/doctor").get("findings", [])):
            raise HeadraceError(f"{url or settings.url or settings.own_url} answered, but not as Headrace would")
    if as_json:
        print_json(findings)
    else:
        rows = []
        for item in findings:
            rows.append((item["check"], "FAILED" if item["result"] == "failed" else item["result"], item["message"]))
            if item["remedy"]:
                rows.append(("", "", f"{item['remedy']}."))
        print_table(("Check", "Result", "Details"), rows, "")
    raise typer.Exit(1 if any(item["result"] == "failed" for item in findings) else 0)

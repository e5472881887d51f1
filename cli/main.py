"""The commands and their flags. Each imports what it needs when it runs, so that `check` and `--help` stay quick."""

import asyncio
import atexit
import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from headrace.errors import HeadraceError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)

_PATH_HELP = "Files or folders of JSON or YAML. NAME=PATH sets an integration's name."
Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help=_PATH_HELP)]
Config = Annotated[
    list[str] | None, typer.Option("--config", "-c", metavar="NAME=VALUE", help="A config variable's value.")
]


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except HeadraceError as error:
        typer.secho(f"error: {error.message}", fg="red", err=True)
        raise typer.Exit(1) from None


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(version("headrace"))
        raise typer.Exit


@app.callback()
def main(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Run Google Cloud Application Integration flows as durable Temporal workflows."""
    # The libraries that we load make many long-lived objects, which the collector would otherwise visit over and over.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


@app.command()
def serve(
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH...]", help=_PATH_HELP)] = None,
    port: Annotated[int | None, typer.Option(help="The API's port.", show_default="8080")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="Where all state is kept.", show_default=".headrace")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Publish the files again when they are saved.")] = False,
    config: Config = None,
) -> None:
    """Start the API, a worker, and Temporal with its web UI, and publish the given integrations."""
    from cli.serve import serve_until_stopped
    from headrace.settings import load_settings

    with reporting_errors():
        asyncio.run(serve_until_stopped(load_settings(port=port, data_dir=data_dir), paths or [], config or [], watch))


@app.command()
def run(
    paths: Paths,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", "-i", metavar="NAME=VALUE", help="An input, as text, JSON or @FILE."),
    ] = None,
    trigger: Annotated[str | None, typer.Option(help="Needed only when there are several.")] = None,
    asynchronous: Annotated[
        bool, typer.Option("--async", help="Run in ASYNC mode, in which failurePolicy applies.")
    ] = False,
    config: Config = None,
) -> None:
    """Run the first integration to its end, and print its outputs as JSON. It may call the others."""
    from cli.run import run_once
    from headrace.settings import load_settings

    with reporting_errors():
        succeeded = asyncio.run(run_once(load_settings(), paths, inputs or [], config or [], trigger, asynchronous))
    raise typer.Exit(0 if succeeded else 1)


@app.command()
def check(paths: Paths, config: Config = None) -> None:
    """Compile integrations, and report everything that is wrong with them."""
    from cli.documents import check_files

    with reporting_errors():
        raise typer.Exit(0 if check_files(paths, config or []) else 1)


@app.command()
def schema() -> None:
    """Print the JSON Schema of a document, for editors."""
    from activities.tasks import KINDS
    from headrace.document.schema import document_schema

    typer.echo(json.dumps(document_schema(KINDS), indent=2))

"""The arguments and the output that several commands share."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic_core import to_json

from headrace.errors import HeadraceError, InvalidError

PATH_HELP = "Files, folders or integrationcli scaffolds. NAME=PATH sets an integration's name."
Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help=PATH_HELP)]
Config = Annotated[
    list[str] | None, typer.Option("--config", "-c", metavar="NAME=VALUE", help="A config variable's value.")
]
Environment = Annotated[
    str | None, typer.Option("--env", help="Read config-values/ENV.yaml, or a scaffold's folder of that name.")
]
ConfigFiles = Annotated[
    list[Path] | None, typer.Option("--config-file", metavar="FILE", help="Config values, in YAML or JSON.")
]
UnsetConfig = Annotated[
    list[str] | None,
    typer.Option("--unset-config", metavar="NAME", help="Forget the value that this variable was given earlier."),
]
ResetConfig = Annotated[
    bool, typer.Option("--reset-config", help="Keep none of the config values that were given earlier.")
]
Inputs = Annotated[
    list[str] | None, typer.Option("--input", "-i", metavar="NAME=VALUE", help="An input, as text, JSON or @FILE.")
]
TriggerName = Annotated[str | None, typer.Option("--trigger", help="Needed only when there are several.")]
DataDir = Annotated[Path | None, typer.Option("--data-dir", help="Where all state is kept.", show_default=".headrace")]
Url = Annotated[
    str | None, typer.Option("--url", help="The server, or else HEADRACE_URL.", show_default="http://127.0.0.1:8080")
]
Strict = Annotated[bool, typer.Option("--strict", help="Count warnings as errors.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def _remember_tasks(modules: list[str] | None) -> None:
    if modules:
        os.environ["HEADRACE_TASKS"] = ",".join(modules)


# The flag is the setting HEADRACE_TASKS, so a command need not pass it on.
TaskModules = Annotated[
    list[str] | None,
    typer.Option(
        "--tasks", metavar="MODULE", callback=_remember_tasks, help="A module or file with @headrace.task functions."
    ),
]


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except HeadraceError as error:
        typer.secho(f"error: {error.message}", fg="red", err=True)
        raise typer.Exit(1) from None


def assignments(texts: list[str], flag: str) -> dict[str, str]:
    """NAME=VALUE pairs. A value of @FILE is that file's text."""
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise InvalidError(f"{flag} takes NAME=VALUE, not {text!r}")
        try:
            from_file = value.startswith("@") and not value.startswith("@@")
            values[name] = Path(value[1:]).read_text("utf-8-sig") if from_file else value.removeprefix("@")
        except (OSError, UnicodeError) as error:
            raise InvalidError(f"{flag} {name}: cannot read {value[1:]} ({error}); write @@ for a plain @") from None
    return values


def print_json(value: Any) -> None:
    typer.echo(to_json(value, indent=2, inf_nan_mode="strings").decode())


def plain_text(text: str) -> str:
    """Without the control characters by which a reply or an input could steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def local_time(text: str | None) -> str:
    return f"{datetime.fromisoformat(text).astimezone():%Y-%m-%d %H:%M:%S}" if text else ""


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], when_empty: str) -> None:
    """The first column holds what people copy, and is never cut."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        Column(columns[0], no_wrap=True),
        *(Column(name, overflow="fold") for name in columns[1:]),
        box=None,
        pad_edge=False,
    )
    for row in rows:
        table.add_row(*(Text(plain_text(str(cell))) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else 10_000
    console.print(table if table.row_count else when_empty)

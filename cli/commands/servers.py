"""The commands that run a server or look after its data."""

import asyncio
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from cli.arguments import (
    PATH_HELP,
    Config,
    ConfigFiles,
    DataDir,
    Environment,
    ResetConfig,
    TaskModules,
    UnsetConfig,
    reporting_errors,
)

Port = Annotated[int | None, typer.Option("--port", help="The API's port.", show_default="8080")]
Host = Annotated[
    str | None, typer.Option("--host", help="Any but loopback needs HEADRACE_ADMIN_KEY.", show_default="127.0.0.1")
]


def serve(
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH...]", help=PATH_HELP)] = None,
    port: Port = None,
    host: Host = None,
    data_dir: DataDir = None,
    watch: Annotated[bool, typer.Option("--watch", help="Publish the files again when they are saved.")] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, max=64, help="Worker processes, this one included.", show_default="1")
    ] = None,
    config: Config = None,
    config_files: ConfigFiles = None,
    environment: Environment = None,
    unset: UnsetConfig = None,
    reset: ResetConfig = False,
    _: TaskModules = None,
) -> None:
    """Start the API, a worker, and Temporal with its web UI, and publish the given integrations."""
    from cli.files.config_values import ConfigOptions
    from cli.files.documents import Selection
    from cli.server.serve import serve_until_stopped
    from headrace.settings import load_settings

    with reporting_errors():
        settings = load_settings(port=port, host=host, data_dir=data_dir, workers=workers)
        options = ConfigOptions(config or [], environment, config_files or [], unset or [], reset)
        asyncio.run(serve_until_stopped(settings, Selection(paths or [], options, keeps_config=True), watch))


def api(port: Port = None, host: Host = None, data_dir: DataDir = None, _: TaskModules = None) -> None:
    """Start only the API, on an outside Temporal."""
    from cli.server.serve import run_half
    from headrace.settings import load_settings

    with reporting_errors():
        asyncio.run(run_half(load_settings(port=port, host=host, data_dir=data_dir), is_api=True, listens=True))


def worker(
    port: Annotated[int | None, typer.Option(help="Answer /healthz, /readyz and /metrics on this port.")] = None,
    host: Host = None,
    data_dir: DataDir = None,
    _: TaskModules = None,
    tied_to: Annotated[int | None, typer.Option(hidden=True, help="The socket of `serve --workers`.")] = None,
) -> None:
    """Start only a worker, on an outside Temporal. Any number may run."""
    from cli.server.serve import run_half
    from headrace.settings import load_settings

    with reporting_errors():
        # Approval links lead to the API, whatever port this worker has.
        settings = load_settings(port=port, host=host, data_dir=data_dir, public_url=load_settings().link_url)
        asyncio.run(run_half(settings, is_api=False, listens=port is not None, tied_to=tied_to))


def migrate(data_dir: DataDir = None) -> None:
    """Bring the database to this release's tables. `serve` does this by itself."""
    from cli.server.data_folder import make_folder
    from headrace.settings import load_settings
    from headrace.store.database import Database

    with reporting_errors():
        if not (settings := load_settings(data_dir=data_dir)).database_url:
            make_folder(settings.data_dir)
        with closing(Database(settings)) as database:
            typer.echo(f"The database is at revision {asyncio.run(database.migrate())}")


def backup(file: Annotated[Path, typer.Argument(help="The .tar.gz to write.")], data_dir: DataDir = None) -> None:
    """Save the embedded set-up, running executions and keys included. The server may be running."""
    from cli.server.data_folder import back_up
    from headrace.settings import load_settings

    with reporting_errors():
        back_up(load_settings(data_dir=data_dir), file)
    typer.echo(f"Wrote {file}. It opens every stored credential, so keep it private.")


def restore(file: Annotated[Path, typer.Argument(help="What `backup` wrote.")], data_dir: DataDir = None) -> None:
    """Unpack a backup into a new data folder."""
    from cli.server import data_folder
    from headrace.settings import load_settings

    with reporting_errors():
        data_folder.restore(settings := load_settings(data_dir=data_dir), file)
    typer.echo(f"Restored. Start it with: headrace serve --data-dir {settings.data_dir}")


def rotate_key(data_dir: DataDir = None) -> None:
    """Encrypt the store's secrets with a new key: the first in HEADRACE_SECRET_KEY, or one added to the key file."""
    from cli.server.data_folder import own_folder
    from headrace.errors import HeadraceError
    from headrace.security.keyring import KEY_FILE, add_key_to_file, load_keyring
    from headrace.settings import load_settings
    from headrace.store.database import Database
    from headrace.store.resealing import seal_again
    from headrace.store.vault import Vault

    with reporting_errors(), ExitStack() as stack:
        if not (settings := load_settings(data_dir=data_dir)).secret_key:
            if not (settings.data_dir / KEY_FILE).exists():
                raise HeadraceError(f"{settings.data_dir} has no {KEY_FILE}; name the folder with --data-dir")
            stack.enter_context(own_folder(settings.data_dir))  # A running server would not know the new key.
            add_key_to_file(settings)
        database = stack.enter_context(closing(Database(settings)))
        asyncio.run(database.migrate(only_if_empty=settings.secret_key is not None))
        vault = Vault(database, load_keyring(settings))
        typer.echo(f"Encrypted {asyncio.run(vault.encrypt_again())} stored secrets with the new key")
        if values := asyncio.run(seal_again(database)):
            typer.echo(f"Encrypted {values:,} values of events, tasks, recipes and definitions with it")

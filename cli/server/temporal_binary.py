"""Finds the `temporal` program, or fetches conda-forge's build of it once.

Rattler is large, but it finds this platform's build in the channel's index and checks its hash. A plain download would
need an address and a hash for each platform kept here, and Temporal publishes no Python package of the program.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from filelock import AsyncFileLock
from platformdirs import user_cache_path

from headrace.errors import HeadraceError
from headrace.settings import Settings

_PACKAGE = "temporalio-cli >=1.7,<2"
_BY_HAND = (
    "Install the Temporal CLI by hand (https://docs.temporal.io/cli#install, or `brew install temporal`), "
    "and put it on PATH or name it in HEADRACE_TEMPORAL_BINARY."
)


async def find_temporal(settings: Settings) -> Path:
    if named := settings.temporal_binary:
        if not (found := shutil.which(named.expanduser())):
            raise HeadraceError(f"HEADRACE_TEMPORAL_BINARY is {named}, which is no program. {_BY_HAND}")
        return Path(found).absolute()
    if found := shutil.which("temporal"):
        return Path(found).absolute()
    cached = user_cache_path("headrace") / "temporal"
    if not cached.exists():
        try:
            await _fetch(cached)
        except Exception as error:  # Rattler's errors share no base class.
            raise HeadraceError(f"could not fetch Temporal from conda-forge: {error}\n{_BY_HAND}") from None
    return cached


async def _fetch(target: Path) -> None:
    import rattler

    target.parent.mkdir(parents=True, exist_ok=True)
    async with AsyncFileLock(target.with_suffix(".lock")):
        if target.exists():
            return
        print(f"Fetching Temporal from conda-forge into {target.parent} (about 50 MB, once)", file=sys.stderr)
        # Only the program is kept. The package and the channel's index would double the space.
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            records = await rattler.solve(
                ["conda-forge"],
                [_PACKAGE],
                gateway=rattler.Gateway(cache_dir=Path(scratch, "index"), show_progress=True),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            await rattler.install(records, Path(scratch, "prefix"), cache_dir=Path(scratch, "packages"))
            Path(scratch, "prefix", "bin", "temporal").replace(target)

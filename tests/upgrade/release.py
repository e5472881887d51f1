"""Gives the `headrace` command of an earlier release, installed from git history."""

import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tests.support.server import ROOT

FIRST_RELEASE = "0e80dd410c8c12b50552e5411d977173a3da9d52"


def released_program(commit=FIRST_RELEASE):
    """For `Server(program=...)`. The first call installs it in the user's cache, with the versions that it pinned."""
    commit = _resolve(commit)
    home = user_cache_path("headrace") / "releases" / f"{commit[:12]}-{sys.implementation.cache_tag}"
    home.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{home}.lock"):
        if not (home / "installed").exists():
            shutil.rmtree(home, ignore_errors=True)
            _install(commit, home)
            (home / "installed").touch()
        if not (program := home / "headrace").exists():
            # A PYTHONPATH could make it run today's code.
            program.write_text('#!/bin/sh\nunset PYTHONPATH\nexec "$(dirname "$0")/bin/headrace" "$@"\n')
            program.chmod(0o755)
    return str(program)


def _resolve(commit):
    command = ["git", "rev-parse", "--verify", "--quiet", f"{commit}^{{commit}}"]
    found = shutil.which("git") and subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()
    if not found:
        raise LookupError(
            f"the release {commit} is installed from git history, and this copy does not have it; "
            "use a full clone, or run `git fetch --unshallow`"
        )
    return found


def _install(commit, home):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    with tempfile.TemporaryDirectory() as source, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(source, filter="data")
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        pinned = ["--constraint", Path(source, "constraints.txt")]
        subprocess.run([home / "bin" / "pip", "install", "--quiet", *pinned, source], check=True)

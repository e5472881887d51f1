"""Installs the project as a user would, and runs it away from the checkout."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.server import ROOT, environment


def sh(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_an_installed_headrace_runs_from_any_folder(tmp_path, source):
    copy = tmp_path / "checkout"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    if source == "wheel":
        sh(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, copy)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        sh("git", "init", cwd=copy)
        sh("git", "add", ".", cwd=copy)
        sh("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "All", cwd=copy)
        requirement = f"git+file://{copy}"
    sh(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv" / "bin" / "python"]
    sh(*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement)
    shutil.rmtree(copy)
    # Without this module, google-auth does not look for a Google machine's own account.
    sh(tmp_path / "venv" / "bin" / "python", "-c", "import google.auth.compute_engine")

    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    for name in ("workflows", "activities", "api", "cli"):
        (elsewhere / f"{name}.py").write_text("raise SystemExit('a module of the user was loaded')")
    shutil.copy(ROOT / "examples" / "greet.yaml", elsewhere)
    printed = sh(
        tmp_path / "venv" / "bin" / "headrace", "run", "greet.yaml", "-i", "name=pip", cwd=elsewhere, env=environment()
    )
    assert json.loads(printed) == {"greeting": "Hello, pip!"}
    sh(tmp_path / "venv" / "bin" / "headrace", "init", "project", cwd=elsewhere, env=environment())
    assert "2 passed" in sh(tmp_path / "venv" / "bin" / "headrace", "test", "project", cwd=elsewhere, env=environment())
    shutil.rmtree(tmp_path / "venv")

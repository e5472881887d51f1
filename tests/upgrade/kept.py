"""Where recordings are kept, and how they are read."""

import tarfile
from pathlib import Path
from urllib.parse import unquote

from temporalio.client import WorkflowHistory

KEPT = Path(__file__).with_name("kept")
SURFACE = KEPT / "surface.txt"
HISTORIES = "histories.tar.xz"
BACKUP = "backup.tar.gz"


def recordings():
    """Numbered folders, the oldest first."""
    return sorted(path for path in KEPT.iterdir() if path.is_dir())


def unpack_histories(recording, folder, only=""):
    """By the name of their file, which is `TYPE/RUN WORKFLOW-ID.json`. Their large values go to `folder/payloads`."""
    with tarfile.open(recording / HISTORIES) as archive:
        archive.extractall(folder, filter="data")
    return {
        unquote(f"{path.parent.name}/{path.stem}"): WorkflowHistory.from_json(
            unquote(path.stem.partition(" ")[2]), path.read_text()
        )
        for path in sorted(folder.glob("*/*.json"))
        if unquote(f"{path.parent.name}/").startswith(only)
    }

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


def unpack_histories(recording, folder):
    """Yields each history with its name, which is `TYPE/RUN WORKFLOW-ID`. Large values go to `folder/payloads`.

    The shortest come first, so that whoever looks for one difference is done soon.
    """
    with tarfile.open(recording / HISTORIES) as archive:
        archive.extractall(folder, filter="data")
    for path in sorted(folder.glob("*/*.json"), key=lambda path: path.stat().st_size):
        name = unquote(f"{path.parent.name}/{path.stem}")
        yield name, WorkflowHistory.from_json(unquote(path.stem.partition(" ")[2]), path.read_text())

"""What the SFTP and FTP servers share: each is a process that serves a scratch folder to one user."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.services.programs import running, spare_port

USER = "tester"
PASSWORD = "dummy-file-password"


class FileServer:
    """A context manager. `url` and `options` make a connection, whose root is the folder `root`."""

    scheme: str
    module: str
    style = "usual"

    def __enter__(self):
        self.port = spare_port()
        self.url = f"{self.scheme}://{USER}:{PASSWORD}@127.0.0.1:{self.port}"
        self._scratch = tempfile.TemporaryDirectory(prefix="headrace-service-")
        self._process = ExitStack()
        self.folder = Path(self._scratch.name)
        self.root = self.folder / "root"
        self.root.mkdir()
        self.options = self._prepare()
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        self._scratch.cleanup()

    def start(self):
        self.process = self._process.enter_context(self._running())

    def stop(self):
        self._process.close()

    def logins(self):
        return (self.folder / "log").read_text().count("logged in")

    def _running(self):
        command = [sys.executable, "-m", self.module, str(self.port), self.folder, self.style]
        return running(command, self.port, self.folder / "log", cwd=Path(__file__).parents[2])

    def _prepare(self):
        return {}

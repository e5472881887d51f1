"""A real PostgreSQL."""

import shutil
import signal
import subprocess
import uuid
from contextlib import ExitStack, suppress

import psycopg

from tests.services.certificates import Certificates
from tests.services.programs import UNPRIVILEGED, installed, running, spare_port
from tests.support.waiting import eventually


class Postgres:
    def __init__(self, folder, tls=False):
        self.port = spare_port()
        self._bin = installed("postgresql", "postgresql >=16")
        self._folder = folder
        self._process = ExitStack()
        initialise = [self._bin / "initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync"]
        subprocess.run([*initialise, folder / "data"], check=True, capture_output=True, **UNPRIVILEGED)
        if tls:
            self.certificates = Certificates(folder)
            pem = folder / "server.pem"
            shutil.chown(pem, folder.owner())
            pem.chmod(0o600)
            (folder / "data/postgresql.auto.conf").write_text(f"ssl=on\nssl_cert_file='{pem}'\nssl_key_file='{pem}'\n")

    def start(self):
        options = ["-D", self._folder / "data", "-p", str(self.port), "-h", "127.0.0.1", "-k", ""]
        command = [self._bin / "postgres", *options]
        server = running(command, self.port, self._folder / "log", signal.SIGINT, **UNPRIVILEGED)
        self.process = self._process.enter_context(server)

        def answers():
            with suppress(psycopg.OperationalError), psycopg.connect(self._url("postgres")):
                return True

        eventually(answers)

    def stop(self):
        self._process.close()

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{uuid.uuid4().hex[:12]}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

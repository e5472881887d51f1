"""A real MariaDB. conda-forge has only its client library, so the server is Debian's."""

import os
import shutil
import subprocess
import uuid
from contextlib import ExitStack, contextmanager, suppress

import pymysql
import trustme
from filelock import FileLock
from platformdirs import user_cache_path

from tests.services.programs import UNPRIVILEGED, running, scratch_folder, spare_port
from tests.support.waiting import eventually

PASSWORD = "dummy-mariadb-password"
_PACKAGES = ["mariadb-server-core", "mariadb-client-core"]  # These start no service.


def _program(name):
    path = os.environ["PATH"] + os.pathsep + "/usr/sbin"
    with FileLock(user_cache_path("headrace", ensure_exists=True) / "mariadb.lock"):
        if not all(shutil.which(one, path=path) for one in ("mariadbd", "my_print_defaults")):
            assert os.geteuid() == 0, f"install MariaDB first: sudo apt-get install {' '.join(_PACKAGES)}"
            subprocess.run(["apt-get", "update"], check=True)
            subprocess.run(["apt-get", "install", "-y", "--no-install-recommends", *_PACKAGES], check=True)
    return shutil.which(name, path=path)


class MariaDb:
    def __init__(self, folder):
        self.port = spare_port()
        self._folder = folder
        self._process = ExitStack()
        self._options = ["--no-defaults", f"--datadir={folder / 'data'}", "--innodb-log-file-size=8M"]
        self.authority = trustme.CA()
        self.authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        command = [_program("mariadb-install-db"), *self._options, "--auth-root-authentication-method=normal"]
        subprocess.run([*command, "--skip-test-db", "--force"], check=True, capture_output=True, **UNPRIVILEGED)

    def start(self):
        address = [f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={self._folder / 'socket'}"]
        tls = [f"--ssl-{part}={self._folder / 'server.pem'}" for part in ("cert", "key")]
        command = [_program("mariadbd"), *self._options, *address, *tls, "--character-set-server=utf8mb4"]
        self._process.enter_context(running(command, self.port, self._folder / "log", **UNPRIVILEGED))

        def answers():
            with suppress(pymysql.OperationalError):
                return self.execute("SELECT 1")

        eventually(answers)

    def stop(self):
        self._process.close()

    def execute(self, *statements, url=""):
        """Run statements as root, in the database of this URL, and return the rows of the last."""
        database = url.rpartition("/")[2] or None
        with (
            pymysql.connect(host="127.0.0.1", port=self.port, user="root", database=database, autocommit=True) as root,
            root.cursor() as cursor,
        ):
            for statement in statements:
                cursor.execute(statement)
            return list(cursor)

    def new_database(self):
        """The URL of an empty database, with a user of its own."""
        name = f"test_{uuid.uuid4().hex[:12]}"
        self.execute(f"CREATE DATABASE {name}", f"GRANT ALL ON {name}.* TO {name} IDENTIFIED BY '{PASSWORD}'")
        return f"mysql://{name}:{PASSWORD}@127.0.0.1:{self.port}/{name}"


@contextmanager
def mariadb_server():
    with scratch_folder() as folder, ExitStack() as stack:
        server = MariaDb(folder)
        stack.callback(server.stop)
        server.start()
        yield server

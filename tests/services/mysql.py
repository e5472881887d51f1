"""A real MySQL and a real MariaDB. Of the latter, conda-forge has only the client library, so it is Debian's."""

import os
import shutil
import signal
import subprocess
import uuid
from contextlib import ExitStack, contextmanager, suppress

import pymysql

from tests.services.certificates import Certificates
from tests.services.programs import UNPRIVILEGED, apt_lock, installed, running, scratch_folder, spare_port
from tests.support.waiting import eventually

PASSWORD = "dummy-mariadb-password"
_PACKAGES = ["mariadb-server-core", "mariadb-client-core"]  # These start no service.


def _program(name):
    path = os.environ["PATH"] + os.pathsep + "/usr/sbin"
    with apt_lock():
        if not all(shutil.which(one, path=path) for one in ("mariadbd", "my_print_defaults")):
            assert os.geteuid() == 0, f"install MariaDB first: sudo apt-get install {' '.join(_PACKAGES)}"
            subprocess.run(["apt-get", "update"], check=True)
            subprocess.run(["apt-get", "install", "-y", "--no-install-recommends", *_PACKAGES], check=True)
    return shutil.which(name, path=path)


class _Server:
    def __init__(self, folder):
        self.port = spare_port()
        self.certificates = Certificates(folder)
        self._folder = folder
        self._process = ExitStack()
        self._command = self._install("--no-defaults", f"--datadir={folder / 'data'}")

    def start(self):
        address = [f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={self._folder / 'socket'}"]
        tls = [f"--ssl-{part}={self.certificates.server}" for part in ("cert", "key")]
        command = [*self._command, *address, *tls]
        server = running(command, self.port, self._folder / "log", signal.SIGKILL, **UNPRIVILEGED)
        self.process = self._process.enter_context(server)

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
        user = f"CREATE USER {name} IDENTIFIED BY '{PASSWORD}'"
        self.execute(f"CREATE DATABASE {name}", user, f"GRANT ALL ON {name}.* TO {name}")
        return f"mysql://{name}:{PASSWORD}@127.0.0.1:{self.port}/{name}"


class _MariaDb(_Server):
    def _install(self, *options):
        options = [*options, "--innodb-log-file-size=8M"]
        command = [_program("mariadb-install-db"), *options, "--auth-root-authentication-method=normal"]
        subprocess.run([*command, "--skip-test-db", "--force"], check=True, capture_output=True, **UNPRIVILEGED)
        return [_program("mariadbd"), *options, "--character-set-server=utf8mb4"]


class _MySql(_Server):
    def _install(self, *options):
        command = [installed("mysql", "mysql-server >=8.4") / "mysqld", *options]
        subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True, **UNPRIVILEGED)
        return [*command, "--mysqlx=OFF"]  # That would listen on a fixed port of every interface.


@contextmanager
def _served(kind):
    with scratch_folder() as folder, ExitStack() as stack:
        server = kind(folder)
        stack.callback(server.stop)
        server.start()
        yield server


def mariadb_server():
    return _served(_MariaDb)


def mysql_server():
    return _served(_MySql)

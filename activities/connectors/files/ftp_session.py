"""A login to an FTP server, with the methods of fsspec that a Store uses.

fsspec's own trusts any certificate, takes a refused or unknown listing for an empty one, and knows no DOS listing.
"""

import posixpath
import socket
from collections.abc import Callable
from contextlib import suppress
from ftplib import FTP, FTP_TLS, error_perm, error_temp
from typing import IO

from activities.connectors.files.ftp_listings import Details, read_list, read_mlsd
from headrace.charsets import encode

# ftplib is left to pass bytes through, so that a greeting or one name in another charset breaks nothing else.
WIRE = "latin-1"


class ResumingTls(FTP_TLS):
    """Transfers resume the login's TLS session, as vsftpd demands by default."""

    def ntransfercmd(self, cmd: str, rest: int | str | None = None) -> tuple[socket.socket, int | None]:
        plain, size = FTP.ntransfercmd(self, cmd, rest)
        session = getattr(self.sock, "session", None)
        return self.context.wrap_socket(plain, server_hostname=self.host, session=session), size


class Session:
    def __init__(self, client: FTP, name_charset: str) -> None:
        self._client = client
        self._charset = name_charset
        self._has_mlsd = True

    def log_in(self, user: str, password: str) -> None:
        self._client.login(user.encode(self._charset).decode(WIRE), password.encode(self._charset).decode(WIRE))
        if isinstance(self._client, FTP_TLS):
            self._client.prot_p()
        if "é".encode(self._charset, "ignore") == "é".encode():
            with suppress(error_perm, error_temp):  # Servers on Windows use a code page until they are told.
                self._client.sendcmd("OPTS UTF8 ON")

    def ls(self, place: str, detail: bool = True) -> list[Details]:
        # Listed from within, since servers read a path after LIST as a pattern, or as several.
        if not self._enter(place):
            raise FileNotFoundError(f"the FTP server has no folder {place}, or does not let this user in")
        found = (details for details in self._listing() if details and details["name"] not in (".", ".."))
        return [details | {"name": posixpath.join(place, details["name"])} for details in found]

    def info(self, place: str) -> Details:
        """The server is also asked by name, as it may hide the file, or ignore the case of names."""
        listed = None
        if place != "/":
            with suppress(FileNotFoundError, error_perm):
                listed = next((one for one in self.ls(posixpath.dirname(place)) if one["name"] == place), None)
        if listed and listed["type"] != "link":
            return listed
        if found := self.probe(place):
            return found | {"islink": bool(listed)}
        raise FileNotFoundError(place)

    def probe(self, place: str) -> Details | None:
        """What the server tells without a listing."""
        if self._enter(place):
            return {"name": place, "type": "directory", "size": 0}
        with suppress(error_perm):
            self._client.voidcmd("TYPE I")  # Servers refuse to give a size in text mode.
            return {"name": place, "type": "file", "size": self._client.size(self._sent(place))}
        return None

    def modified(self, place: str) -> str:
        with suppress(error_perm):
            return self._client.sendcmd(f"MDTM {self._sent(place)}")[4:].strip()
        return ""

    def download(self, place: str, write: Callable[[bytes], object]) -> None:
        self._client.retrbinary(f"RETR {self._sent(place)}", write)

    def upload(self, place: str, file: IO[bytes]) -> None:
        self._client.storbinary(f"STOR {self._sent(place)}", file)

    def mv(self, source: str, target: str) -> None:
        self._client.rename(self._sent(source), self._sent(target))

    def rm_file(self, place: str) -> None:
        self._client.delete(self._sent(place))

    def mkdir(self, place: str, create_parents: bool) -> None:
        self._client.mkd(self._sent(place))

    def rmdir(self, place: str) -> None:
        self._enter("/")  # Windows does not remove a folder that a session is in.
        self._client.rmd(self._sent(place))

    def _enter(self, place: str) -> bool:
        try:
            self._client.cwd(self._sent(place))
        except error_perm:
            return False
        return True

    def _listing(self) -> list[Details | None]:
        if self._has_mlsd:
            try:
                return [read_mlsd(line) for line in self._lines("MLSD")]
            except error_perm as error:
                self._has_mlsd = str(error).startswith("550")  # That refuses the folder, and not the command.
        lines = []
        with suppress(error_perm, error_temp):  # Some servers take -a, which shows dot files, for a name.
            lines = self._lines("LIST -a")
        return [read_list(line) for line in lines or self._lines("LIST")]

    def _lines(self, command: str) -> list[str]:
        lines: list[str] = []
        self._client.retrlines(command, lines.append)
        # As in a local folder, a name that does not fit the charset is refused when a task would get it.
        return [line.encode(WIRE).decode(self._charset, "surrogateescape") for line in lines if line]

    def _sent(self, place: str) -> str:
        return encode(place, self._charset, "the path").decode(WIRE)

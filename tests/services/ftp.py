"""pyftpdlib's FTP server, for what vsftpd lacks: MLSD, several users, and the ways of Windows."""

import sys
from pathlib import Path

from tests.services.file_server import PASSWORD, USER, FileServer

READER = "reader"  # A second user, who may not write.


class FtpServer(FileServer):
    scheme = "ftp"
    module = "tests.services.ftp"


class WindowsFtpServer(FtpServer):
    """With DOS listings, and with names and a greeting in a code page."""

    style = "windows"

    def _prepare(self):
        return {"name_charset": "windows-1252"}


def _dos_listing(files, folder, names, ignore_err=True):
    for path in (Path(folder, name) for name in names):
        size = "      <DIR>         " if path.is_dir() else f"{path.stat().st_size:20}"
        yield f"02-29-24  07:08PM {size} {path.name}\r\n".encode("cp1252")


def _serve(port, folder, style):
    # Imported only in the server's process, as it warns of the deprecated asyncore.
    from pyftpdlib import authorizers, filesystems, handlers, servers

    handler = handlers.FTPHandler
    if style == "windows":
        handler.proto_cmds = {name: rules for name, rules in handler.proto_cmds.items() if not name.startswith("MLS")}
        handler.encoding, handler.banner = "cp1252", "Prêt"
        filesystems.AbstractedFS.format_list = _dos_listing
    handler.auth_failed_timeout = 0.01
    handler.authorizer = authorizers.DummyAuthorizer()
    handler.authorizer.add_user(USER, PASSWORD, str(folder / "root"), perm="elradfmw")
    handler.authorizer.add_user(READER, PASSWORD, str(folder / "root"), perm="elr")
    servers.FTPServer(("127.0.0.1", port), handler).serve_forever()


if __name__ == "__main__":
    _serve(int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])

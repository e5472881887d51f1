"""A real FTP server, with or without TLS: pyftpdlib's."""

import sys
from pathlib import Path

import trustme

from tests.services.file_server import PASSWORD, USER, FileServer

READER = "reader"  # A second user, who may not write.


class FtpServer(FileServer):
    scheme = "ftp"
    module = "tests.services.ftp"


class FtpsServer(FtpServer):
    scheme = "ftps"

    def _prepare(self):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.folder / "server.pem")
        return {"ca_file": str(self.folder / "ca.pem")}


class PlainListFtpServer(FtpServer):
    """Without MLSD, as vsftpd is."""

    style = "unix"


class WindowsFtpServer(FtpServer):
    """With DOS listings, and with names and a greeting in a code page."""

    style = "windows"

    def _prepare(self):
        return {"name_charset": "windows-1252"}


def _dos_listing(files, folder, names, ignore_err=True):
    for path in (Path(folder, name) for name in names):
        size = "      <DIR>         " if path.is_dir() else f"{path.stat().st_size:20}"
        yield f"02-29-24  07:08PM {size} {path.name}\r\n".encode("cp1252")


def _serve(scheme, port, folder, style):
    # Imported only in the server's process, as it warns of the deprecated asyncore.
    from pyftpdlib import authorizers, filesystems, handlers, servers

    handler = handlers.FTPHandler
    if scheme == "ftps":
        handler = handlers.TLS_FTPHandler
        handler.certfile = str(folder / "server.pem")
        handler.tls_control_required = handler.tls_data_required = True
    if style != "usual":
        handler.proto_cmds = {name: rules for name, rules in handler.proto_cmds.items() if not name.startswith("MLS")}
    if style == "windows":
        handler.encoding, handler.banner = "cp1252", "Prêt"
        filesystems.AbstractedFS.format_list = _dos_listing
    handler.auth_failed_timeout = 0.01
    handler.authorizer = authorizers.DummyAuthorizer()
    handler.authorizer.add_user(USER, PASSWORD, str(folder / "root"), perm="elradfmw")
    handler.authorizer.add_user(READER, PASSWORD, str(folder / "root"), perm="elr")
    servers.FTPServer(("127.0.0.1", port), handler).serve_forever()


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]), sys.argv[4])

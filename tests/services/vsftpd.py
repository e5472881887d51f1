"""A real vsftpd, with TLS. Its settings are its defaults, but for those that let it run without a user of its own."""

import getpass
import os

from tests.services.certificates import Certificates
from tests.services.file_server import PASSWORD, FileServer
from tests.services.programs import running, unpacked


class Vsftpd(FileServer):
    scheme = "ftps"

    def _prepare(self):
        self.certificates = Certificates(self.folder)
        self.url = f"ftps://anonymous:{PASSWORD}@127.0.0.1:{self.port}{self.root}"
        (self.folder / "passwords").write_text(PASSWORD + "\n")
        switches = (
            "listen run_as_launching_user secure_email_list_enable xferlog_enable write_enable anon_upload_enable"
            " anon_mkdir_write_enable anon_other_write_enable ssl_enable allow_anon_ssl force_anon_logins_ssl"
            " force_anon_data_ssl"
        )
        settings = dict.fromkeys(switches.split(), "YES") | {
            "listen_address": "127.0.0.1",
            "listen_port": self.port,
            "rsa_cert_file": self.certificates.server,
            "email_password_file": self.folder / "passwords",
            "vsftpd_log_file": self.folder / "log",
            "ftp_username": getpass.getuser(),
            "anon_root": self.root,
            "anon_world_readable_only": "NO",
        }
        (self.folder / "vsftpd.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        return {"ca_file": self.certificates.ca}

    def _running(self):
        prefix = unpacked("vsftpd", "libwrap0", "libnsl2")
        libraries = os.pathsep.join({str(library.parent) for library in prefix.rglob("lib*.so.*")})
        command = [prefix / "usr/sbin/vsftpd", self.folder / "vsftpd.conf"]
        return running(command, self.port, self.folder / "log", env={"LD_LIBRARY_PATH": libraries})

    def logins(self):
        return (self.folder / "log").read_text().count("OK LOGIN")

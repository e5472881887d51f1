"""A real OpenSSH, at its defaults. It takes only keys here, as a password would need a user of the machine's."""

import getpass
import shutil

import asyncssh

from tests.services.file_server import FileServer
from tests.services.programs import UNPRIVILEGED, installed, running

_KINDS = ("ssh-ed25519", "ecdsa-sha2-nistp256", "ssh-rsa")
# As root it needs an account of its own, and it lets nobody log in as nobody, which systemd reports as locked.
_AS_USER = UNPRIVILEGED and UNPRIVILEGED | {"user": "daemon"}


class OpenSsh(FileServer):
    scheme = "sftp"

    def _prepare(self):
        user = _AS_USER.get("user") or getpass.getuser()
        self.url = f"sftp://{user}@127.0.0.1:{self.port}{self.root}"
        self.host_keys = [asyncssh.generate_private_key(kind) for kind in _KINDS]
        self.user_keys = [asyncssh.generate_private_key(kind) for kind in _KINDS]
        (self.folder / "authorized_keys").write_bytes(b"".join(key.export_public_key() for key in self.user_keys))
        settings = [
            f"ListenAddress 127.0.0.1:{self.port}",
            f"AuthorizedKeysFile {self.folder / 'authorized_keys'}",
            "StrictModes no",  # It would distrust a file below the temporary folder.
            "PidFile none",
            "Subsystem sftp internal-sftp",
        ]
        for kind, key in zip(_KINDS, self.host_keys, strict=True):
            key.write_private_key(path := self.folder / kind)
            path.chmod(0o600)
            settings.append(f"HostKey {path}")
        (self.folder / "sshd_config").write_text("\n".join(settings))
        for path in (self.folder, *self.folder.iterdir()):
            shutil.chown(path, user)
        private_key = self.user_keys[0].export_private_key().decode()
        return {"host_key": self.host_keys[0].get_fingerprint(), "private_key": private_key}

    def _running(self):
        command = [installed("openssh", "openssh >=9") / "sshd", "-D", "-e", "-f", self.folder / "sshd_config"]
        return running(command, self.port, self.folder / "log", **_AS_USER)

    def logins(self):
        return (self.folder / "log").read_text().count("Accepted publickey")

"""AsyncSSH's SFTP server, for what OpenSSH cannot do without root: passwords, a root of its own, and a drop box."""

import asyncio
import os
import sys
from pathlib import Path

import asyncssh

from tests.services.file_server import PASSWORD, USER, FileServer


class SftpServer(FileServer):
    scheme = "sftp"
    module = "tests.services.sftp"

    def _prepare(self):
        self.host_key = asyncssh.generate_private_key("ssh-ed25519")
        self.host_key.write_private_key(self.folder / "host_key")
        return {"host_key": self.host_key.get_fingerprint()}


class _Login(asyncssh.SSHServer):
    def password_auth_supported(self):
        return True

    def validate_password(self, username, password):
        return (username, password) == (USER, PASSWORD)

    def auth_completed(self):
        print("logged in", flush=True)


class _Files(asyncssh.SFTPServer):
    def close(self, file_obj):
        """As a drop box does, it moves some files away the moment they are written."""
        super().close(file_obj)
        if (path := Path(os.fsdecode(file_obj.name))).suffix == ".taken":
            path.rename(path.with_suffix(".done"))


async def _serve(port, folder):
    server = await asyncssh.listen(
        "127.0.0.1",
        port,
        server_factory=_Login,
        server_host_keys=[folder / "host_key"],
        sftp_factory=lambda channel: _Files(channel, chroot=bytes(folder / "root")),
        gss_host=None,
    )
    await server.wait_closed()


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1]), Path(sys.argv[2])))

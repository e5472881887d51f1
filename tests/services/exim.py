"""A real mail server: Debian's Exim, with Debian's options and checks. It delivers into a folder and nowhere else."""

import os
import pwd
from contextlib import contextmanager
from email import message_from_bytes, policy

from tests.services.certificates import Certificates
from tests.services.programs import UNPRIVILEGED, running, spare_port, unpacked
from tests.support.waiting import eventually

USER, PASSWORD = "shop@example.com", "hush p@ss/wörd#1"

_LIBRARIES = ("libdb5.3", "libevent-2.1-7", "libgnutls-dane0", "libidn12", "libnsl2", "libunbound8")
_CONFIG = """
CONFDIR = {folder}
SPOOLDIR = {folder}/spool
DC_minimaldns = 1
MAIN_TLS_ENABLE = 1
MAIN_TLS_CERTKEY = {certificates.server}
MAIN_HARDCODE_PRIMARY_HOSTNAME = mail.example
MAIN_KEEP_ENVIRONMENT = ^LD_ : ^NSS_WRAPPER_
MAIN_ACL_CHECK_RCPT = greylist
MAIN_TRUSTED_USERS = Debian-exim
exim_path = {root}/usr/sbin/exim4
log_file_path = {folder}/%slog
local_interfaces = 127.0.0.1
daemon_smtp_ports = {port} : {tls_port}
tls_on_connect_ports = {tls_port}
domainlist local_domains = local.example
domainlist relay_to_domains =
hostlist relay_from_hosts =
.include {debian}/main/02_exim4-config_options
.include {debian}/main/03_exim4-config_tlsoptions
{checks}

greylist:
  deny
    domains = refused.example
    message = no such user
  defer
    domains = grey.example
    !seen = -0s / key=$local_part
    message = greylisted
  require acl = acl_check_rcpt
  accept

begin routers
everything:
  driver = accept
  transport = folder

begin transports
folder:
  driver = appendfile
  directory = {folder}/delivered
  maildir_format
  envelope_to_add

begin authenticators
plain:
  driver = plaintext
  public_name = PLAIN
  server_prompts = :
  server_condition = ${{if eq{{$auth2:$auth3}}{{${{readfile{{{folder}/login}}}}}}}}
  server_advertise_condition = ${{if def:tls_in_cipher}}
"""


class Exim:
    """It relays after a login. It refuses addresses at refused.example, and each at grey.example the first time."""

    def __init__(self, folder):
        self.folder, self.port, self.tls_port = folder, spare_port(), spare_port()
        self.certificates = Certificates(folder)
        (folder / "login").write_text(f"{USER}:{PASSWORD}")

    @contextmanager
    def running(self):
        root = unpacked("exim4-daemon-light", "exim4-config", "libnss-wrapper", *_LIBRARIES)
        (root / "usr/sbin/exim4").chmod(0o755)  # It comes as setuid.
        debian, config = root / "etc/exim4/conf.d", self.folder / "exim.conf"
        checks = "\n".join(f".include {path}" for path in sorted((debian / "acl").iterdir()))
        config.write_text(_CONFIG.format(**vars(self), root=root, debian=debian, checks=checks))
        # Exim needs an account of its own, which nss_wrapper lets it find without one on this machine.
        account = pwd.getpwnam("nobody") if UNPRIVILEGED else pwd.getpwuid(os.getuid())
        (self.folder / "passwd").write_text(f"Debian-exim:x:{account.pw_uid}:{account.pw_gid}::/:/bin/false\n")
        (self.folder / "group").write_text(f"Debian-exim:x:{account.pw_gid}:\n")
        variables = {
            "LD_LIBRARY_PATH": os.pathsep.join(map(str, root.glob("usr/lib/*-linux-*"))),
            "LD_PRELOAD": "libnss_wrapper.so",
            "NSS_WRAPPER_PASSWD": self.folder / "passwd",
            "NSS_WRAPPER_GROUP": self.folder / "group",
        }
        command = [root / "usr/sbin/exim4", "-C", config, "-bdf"]
        with running(command, self.port, self.folder / "log", env=variables, **UNPRIVILEGED):
            yield self

    def to(self, address):
        """What was delivered, once the queue is empty."""
        eventually(lambda: not any(self.folder.glob("spool/input/*")))
        messages = [
            message_from_bytes(path.read_bytes(), policy=policy.default) for path in self.folder.glob("delivered/new/*")
        ]
        return [message for message in messages if message["Envelope-to"] == address]

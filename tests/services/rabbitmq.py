"""A real RabbitMQ."""

import os
from contextlib import ExitStack, contextmanager

import psutil

from tests.services.certificates import Certificates
from tests.services.programs import UNPRIVILEGED, installed, running, scratch_folder, spare_port

PASSWORD = "carrot-top"


class RabbitMq:
    """Its messages outlive `stop`."""

    def __init__(self, folder):
        self.port = spare_port()
        self.url = f"amqp://headrace:{PASSWORD}@127.0.0.1:{self.port}/"
        self._tls_port = spare_port()
        self.tls_url = f"amqps://headrace:{PASSWORD}@127.0.0.1:{self._tls_port}/"
        self.certificates = Certificates(folder)
        self._bin = installed("rabbitmq", "rabbitmq-server >=4")
        self._folder = folder
        self._running = ExitStack()
        self._processes = []
        (folder / "plugins").write_text("[].")
        (folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{self.port}\n"
            f"listeners.ssl.1 = 127.0.0.1:{self._tls_port}\n"
            f"ssl_options.certfile = {self.certificates.server}\nssl_options.keyfile = {self.certificates.server}\n"
            "distribution.listener.interface = 127.0.0.1\n"
            f"default_user = headrace\ndefault_pass = {PASSWORD}\n"
        )

    def start(self):
        epmd_port = spare_port()
        environment = {
            "PATH": f"{self._bin}{os.pathsep}{os.defpath}",
            "HOME": str(self._folder),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(epmd_port),
            "RABBITMQ_NODENAME": "headrace@localhost",
            "RABBITMQ_DIST_PORT": str(spare_port()),
            "RABBITMQ_CONFIG_FILE": str(self._folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self._folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(self._folder / "data"),
            "RABBITMQ_LOG_BASE": str(self._folder / "logs"),
            "RABBITMQ_LOGS": "-",
            # For every Erlang node, as RabbitMQ starts a short-lived one first. Idle schedulers must not spin.
            "ERL_FLAGS": "-kernel inet_dist_use_interface {127,0,0,1} +S 2 +sbwt none +sbwtdcpu none +sbwtdio none",
        }
        # Erlang would start epmd as a daemon that outlives the tests, unless one is there already.
        for program, port in (("epmd", epmd_port), ("rabbitmq-server", self._tls_port)):
            server = running([self._bin / program], port, self._folder / "log", env=environment, **UNPRIVILEGED)
            self._processes.append(psutil.Process(self._running.enter_context(server).pid))

    def stop(self):
        self._running.close()
        self._processes.clear()

    def processes(self):
        return [process for parent in self._processes for process in (parent, *parent.children(recursive=True))]


@contextmanager
def rabbitmq():
    with scratch_folder() as folder:
        server = RabbitMq(folder)
        try:
            server.start()
            yield server
        finally:
            server.stop()

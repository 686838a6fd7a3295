"""The real `serve` command, with every attempt to reach another host written down and stopped."""

import socket
import subprocess
import sys

_WATCHED = """
import sys

def watch(event, arguments):
    address = arguments[1] if event in ("socket.connect", "socket.sendto") else arguments
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo") and isinstance(address, tuple):
        if address[0] not in ("127.0.0.1", "localhost", "::1"):
            print(address, file=open("outside.log", "a"), flush=True)
            raise OSError("no outside connections")

sys.addaudithook(watch)
from app.cli import main
main()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder, *options):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self._command = [sys.executable, "-c", _WATCHED, "serve", "--port", str(self.port), *options]

    def start(self):
        self.process = subprocess.Popen(self._command, cwd=self.folder, stdout=subprocess.PIPE, text=True)
        self.owner_url = self.process.stdout.readline().split()[-1]
        return self

    def kill(self):
        self.process.kill()
        self.process.communicate()

    __enter__ = start

    def __exit__(self, *error):
        self.kill()
        assert not (self.folder / "outside.log").exists()

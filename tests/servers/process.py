"""A server in a child process, which a test can stop, kill, freeze and start again."""

import atexit
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

HOST = "127.0.0.1"
PLAIN_HTTP = {"trust_env": False, "verify": False}  # for httpx, which is slow to load certificates
_handed_out = set()


def free_port():
    """Return an unused loopback port.

    It lies below the range that the system gives to outgoing connections, so no client takes it
    while its server is restarting.
    """
    while True:
        port = 12_000 + secrets.randbelow(20_000)
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def wait_until(check, what, timeout_s=60):
    """Return the first true value of `check()`, or raise TimeoutError naming `what`."""
    deadline = time.monotonic() + timeout_s
    pause_s = 0.005
    while not (value := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s} s for {what}")
        time.sleep(pause_s)
        pause_s = min(2 * pause_s, 0.2)
    return value


class Server:
    """Subclasses give `command()` and `is_ready()`. The port and the folder outlive a restart."""

    environment = None  # this process's, unless a subclass gives another

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"streamer-{type(self).__name__.lower()}-"))
        self._process = None
        atexit.register(self.close)

    def start(self):
        """Start the server, unless it is running, and wait until it answers."""
        if self._process is None:
            self.launch()
            wait_until(self._has_started, f"{type(self).__name__} to start", timeout_s=240)
        return self

    def launch(self):
        """Start the server, unless it is running, and do not wait."""
        if self._process is None or self._process.poll() is not None:
            command = [str(word) for word in self.command()]
            with open(self.folder / "output.log", "ab") as output:
                self._process = subprocess.Popen(
                    command,
                    cwd=self.folder,
                    env=self.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )

    def _has_started(self):
        if (status := self._process.poll()) is not None:
            self._process = None
            raise RuntimeError(
                f"{type(self).__name__} exited with status {status}:\n{self.log_text()[-4000:]}"
            )
        return self.is_ready()

    def stop(self):
        """Shut the server down cleanly, and return its exit status."""
        return self._end(signal.SIGTERM)

    def kill(self):
        """End the server as a crash would."""
        self._end(signal.SIGKILL)

    def _end(self, how):
        if self._process is None:
            return None
        self._process.send_signal(how)
        self.thaw()
        return self.wait()

    def wait(self):
        """Wait for the server to end, and return its exit status."""
        status, self._process = self._process.wait(timeout=120), None
        return status

    def restart(self):
        self.stop()
        self.start()

    def freeze(self):
        """Suspend the server: its connections stay open and nothing answers."""
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def log_text(self):
        """Return all that the server has printed, across restarts."""
        return (self.folder / "output.log").read_text(errors="replace")

    def close(self):
        """End the server and remove its data."""
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
        atexit.unregister(self.close)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

"""A receiver on loopback, and a relay over a real store."""

import base64
import json
from collections import namedtuple
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from time import monotonic

import msgspec

from streamer.core.api.outputs import Alert, AlertKind
from streamer.runtime.metrics import Metrics
from streamer.runtime.relay import Relay
from streamer.store.base import Commit, Message, ProjectWrite, Topic
from tests.servers import free_port

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
HIDDEN_PATH = "/services/hush-hush"

Request = namedtuple("Request", "at path headers body status")


def alert(number, **fields):
    defaults = {"project": "pets", "kind": AlertKind.SPAM, "worker": f"w{number}"}
    reason = "Answers at random."
    return Alert(**{"id": f"a{number}", "event": number, "reason": reason, **defaults, **fields})


def ending(firing):
    changes = {"id": f"{firing.id}-end", "state": "resolved", "resolves": firing.id}
    return msgspec.structs.replace(firing, **changes)


def message(one):
    return Message(Topic.ALERTS, one.project.encode(), msgspec.json.encode(one))


class Receiver:
    """Answers each POST with `reply(body)`, which returns a status and headers."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}{HIDDEN_PATH}"
        self.requests = []
        self.reply = lambda body: (200, {})
        self._server = None

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                at, body = monotonic(), self.rfile.read(int(self.headers["content-length"]))
                status, headers = receiver.reply(body)
                receiver.requests.append(Request(at, self.path, dict(self.headers), body, status))
                self.send_response(status, f"Cannot POST {self.path}")
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(f"Cannot POST {self.path}".encode())

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def accepted(self):
        return [json.loads(request.body) for request in self.requests if request.status == 200]

    def ids(self):
        return [event["id"] for event in self.accepted()]


class Shard:
    """One owned partition, written to as the consumer would."""

    def __init__(self, store):
        self.store = store
        self.lease = store.take(0)
        self.metrics = Metrics()
        self.relay = None

    def commit(self, outbox=(), **write):
        projects = [ProjectWrite(project="pets", head=b"head", **write)]
        offset = self.lease.next_offset + 1
        self.lease.commit(
            Commit(next_offset=offset, state=b"", projects=projects, outbox=dict(outbox))
        )
        if self.relay:
            self.relay.wake()

    def publish(self, *alerts, **write):
        batches = [[message(one)] for one in alerts]
        self.commit(dict.fromkeys(self.relay.destinations, batches), **write)

    def depth(self, destination):
        return self.lease.depth().get(destination, 0)

    def metrics_text(self):
        return self.metrics.render()[0].decode()

    @contextmanager
    def relaying(self, sinks):
        """Take the partition, as a process that starts does, and relay until the block ends."""
        self.lease = self.store.take(0)
        self.relay = Relay(sinks, self.store, self.metrics)
        self.relay.start(lambda: [self.lease], lambda: ["pets"])
        try:
            yield
        finally:
            self.relay.stop()

"""A network between a client and a local server that can lose a reply."""

import select
import socket
import socketserver
import threading
from contextlib import suppress

from tests.servers.process import HOST


class LossyProxy(socketserver.ThreadingTCPServer):
    """Passes bytes both ways, and hangs up in place of the replies that it is told to lose."""

    daemon_threads = True

    def __init__(self, server):
        super().__init__((HOST, 0), _Connection)
        self.port = self.server_address[1]
        self.target = HOST, server.port
        self.marker = None
        self.lost = []

    def lose_reply_to(self, marker):
        """Lose the reply to the next request that holds these bytes."""
        self.marker = marker

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, client, doomed = self.server, self.request, False
        with suppress(OSError), socket.create_connection(proxy.target) as server:
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 20)):
                    return
                if source is client:
                    if proxy.marker and proxy.marker in data:
                        proxy.marker, doomed = None, True
                    server.sendall(data)
                elif doomed:
                    proxy.lost.append(data)
                    return
                else:
                    client.sendall(data)

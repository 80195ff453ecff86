"""A proxy that ends TLS, rewrites Host, and gives each request to the next replica in turn."""

import ssl
import subprocess
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle

import httpx

from tests.servers.process import HOST
from tests.servers.programs import program

_OWN_HEADERS = ("host", "connection", "content-length", "transfer-encoding")


def self_signed(folder):
    """Return a file that holds a certificate for the loopback address, with its key."""
    path = folder / "both.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", "/dev/stdout"]
    path.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    return path


class TlsBalancer(ThreadingHTTPServer):
    def __init__(self, replicas, pem):
        super().__init__((HOST, 0), _Request)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)
        self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.url = f"https://{HOST}:{self.server_port}"
        self.turns = cycle(replicas)
        self.served = Counter()  # by replica and method
        self.upstream = httpx.HTTPTransport()  # a client would keep the cookies

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.upstream.close()

    def handle_error(self, request, client_address):
        """A browser hangs up on a certificate that it does not know, and then comes back."""


class _Request(BaseHTTPRequestHandler):
    def forward(self):
        replica = next(self.server.turns)
        self.server.served[replica, self.command] += 1
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = [each for each in self.headers.items() if each[0].lower() not in _OWN_HEADERS]
        request = httpx.Request(self.command, replica + self.path, headers=headers, content=body)
        answer = self.server.upstream.handle_request(request)
        content = answer.read()
        self.send_response_only(answer.status_code)
        for name, value in answer.headers.multi_items():
            if name not in _OWN_HEADERS:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = forward

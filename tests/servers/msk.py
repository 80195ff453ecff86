"""A stand-in for the login of Amazon MSK, in front of a real broker's plain listener."""

import asyncio
import json
import ssl
import struct
import threading
from contextlib import contextmanager, suppress

from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.servers.process import HOST

KEY, SECRET, REGION = "AKIDEXAMPLE", "not-a-real-secret", "eu-west-1"
_HANDSHAKE, _AUTHENTICATE, _API_VERSIONS = 17, 36, 18
_REFUSED = 58


def _is_signed(claim):
    """Check the signature with AWS's own signer, which kafka-python does not use."""
    request = AWSRequest("GET", f"https://{claim['host']}/", params={"Action": claim["action"]})
    request.context["timestamp"] = claim["x-amz-date"]
    signer = SigV4QueryAuth(Credentials(KEY, SECRET), "kafka-cluster", REGION, expires=900)
    signer._modify_request_before_signing(request)
    text = signer.string_to_sign(request, signer.canonical_request(request))
    return signer.signature(text, request) == claim["x-amz-signature"]


async def _frame(reader):
    size = await reader.readexactly(4)
    return size + await reader.readexactly(int.from_bytes(size))


async def _copy(reader, writer):
    while data := await reader.read(1 << 16):
        writer.write(data)
    writer.close()


async def _log_in(client, to_client, broker, to_broker):
    while True:
        frame = await _frame(client)
        key, version, correlation = struct.unpack_from(">hhi", frame, 4)
        if key == _API_VERSIONS:
            to_broker.write(frame)
            to_client.write(await _frame(broker))
            continue
        is_in = False
        if key == _HANDSHAKE:
            body = struct.pack(">hih", 0, 1, 11) + b"AWS_MSK_IAM"
        elif key == _AUTHENTICATE:
            is_in = _is_signed(json.loads(frame[frame.index(b'{"v') : frame.rindex(b"}") + 1]))
            code = 0 if is_in else _REFUSED
            if version >= 2:  # compact fields, with tags after the header and the body
                body = struct.pack(">bhbb2sqb", 0, code, 0, 3, b"{}", 0, 0)
            else:
                body = struct.pack(">hhi2s", code, -1, 2, b"{}") + bytes(8 * version)
        else:
            raise ConnectionError("a request before the login")
        to_client.write(struct.pack(">ii", len(body) + 4, correlation) + body)
        if is_in:
            return


@contextmanager
def msk_login(port, target, pem):
    """Demand TLS and a request signed with KEY and SECRET, and then pass on to host:port."""

    async def serve(client, to_client):
        broker, to_broker = await asyncio.open_connection(*target.split(":"))
        with suppress(OSError, EOFError, asyncio.CancelledError):
            await _log_in(client, to_client, broker, to_broker)
            await asyncio.gather(_copy(client, to_broker), _copy(broker, to_client))
        to_broker.close()
        to_client.close()

    async def listen():
        async with await asyncio.start_server(serve, HOST, port, ssl=context):
            listening.set()
            await asyncio.to_thread(stop.wait)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    listening, stop = threading.Event(), threading.Event()
    thread = threading.Thread(target=asyncio.run, args=(listen(),), daemon=True)
    thread.start()
    assert listening.wait(30)
    try:
        yield
    finally:
        stop.set()
        thread.join(30)

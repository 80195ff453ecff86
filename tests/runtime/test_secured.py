"""TLS and SASL against a broker that demands them, and a Redis that has a password."""

import subprocess
from dataclasses import replace
from uuid import uuid4

import pytest

from streamer.log.base import LogError
from streamer.log.kafka import cluster
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log
from tests.runtime.crowds import crowd
from tests.runtime.deployment import Deployment
from tests.servers import KafkaBroker, RedisServer, program

PASSWORD = "correct-horse"
_LOGIN = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="{PASSWORD}";'


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """One self-signed certificate with its key: the broker's, the client's and the authority."""
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", "/dev/stdout"]
    path.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    return path


@pytest.fixture(scope="module")
def broker(pem):
    properties = {
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.login.plain.sasl.jaas.config": _LOGIN,
        "listener.name.mutual.ssl.client.auth": "required",
    }
    for store in ("keystore", "truststore"):
        properties |= {f"ssl.{store}.type": "PEM", f"ssl.{store}.location": pem}
    with KafkaBroker(properties, {"LOGIN": "SASL_SSL", "MUTUAL": "SSL"}) as server:
        yield server


@pytest.fixture
def login(broker, pem):
    user = {"kafka_sasl": "plain", "kafka_user": "ann", "kafka_password": PASSWORD}
    return Settings(kafka=broker.address("LOGIN"), kafka_ca=pem, prefix=uuid4().hex, **user)


@pytest.fixture
def mutual(broker, pem):
    return Settings(kafka=broker.address("MUTUAL"), kafka_ca=pem, kafka_cert=pem)


@pytest.mark.parametrize("how", ["login", "mutual"])
def test_the_service_works_through_a_secured_listener(request, how):
    with RedisServer("--requirepass", PASSWORD) as redis:
        url = redis.url.replace("//", f"//:{PASSWORD}@")
        with Deployment(replace(request.getfixturevalue(how), redis=url, partitions=1)) as secured:
            secured.send(crowd(items=40))
            with secured.service():
                secured.check()


@pytest.mark.parametrize(
    "wrong", [{"kafka_password": "wrong-horse"}, {"kafka_ca": None, "kafka_tls": True}]
)
def test_a_wrong_password_or_an_unknown_authority_is_refused(login, wrong, monkeypatch):
    monkeypatch.setattr(cluster, "TIMEOUT_MS", 1_500)
    with pytest.raises(LogError, match="TLS and SASL") as caught:
        open_log(replace(login, **wrong))
    assert "horse" not in str(caught.value)

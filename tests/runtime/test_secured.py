"""TLS, SASL and access lists, against a broker and a Redis that demand them."""

from contextlib import closing, suppress
from dataclasses import replace
from uuid import uuid4

import pytest
from kafka import KafkaAdminClient
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from streamer.log.base import LogError, LogMismatch
from streamer.log.kafka import cluster
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log
from tests.runtime.crowds import crowd, cut
from tests.runtime.deployment import Deployment
from tests.servers import KafkaBroker, RedisServer, free_port, wait_until
from tests.servers.balancer import self_signed

PASSWORD = "correct-horse"
_LOGIN = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="{PASSWORD}";'
_SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule required;"


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """One self-signed certificate with its key: the broker's, the client's and the authority."""
    return self_signed(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def broker(pem):
    properties = {
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.login.scram-sha-512.sasl.jaas.config": _SCRAM,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:ann;User:CN=test",
        "group.min.session.timeout.ms": 6_000,
        "listener.name.login.plain.sasl.jaas.config": _LOGIN,
        "listener.name.mutual.ssl.client.auth": "required",
    }
    for store in ("keystore", "truststore"):
        properties |= {f"ssl.{store}.type": "PEM", f"ssl.{store}.location": pem}
    bob = ["--add-scram", f"SCRAM-SHA-512=[name=bob,password={PASSWORD}]"]
    with KafkaBroker(properties, {"LOGIN": "SASL_SSL", "MUTUAL": "SSL"}, bob) as server:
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


@pytest.fixture
def bob(login):
    """A SCRAM user, who may do only what is allowed."""
    return replace(login, kafka_sasl="SCRAM-SHA-512", kafka_user="bob", partitions=2)


def allow(broker, settings, kind, *operations):
    pattern = ResourcePattern(ResourceType[kind], settings.prefix, ACLResourcePatternType.PREFIXED)
    rules = [
        ACL("User:bob", "*", ACLOperation[name], ACLPermissionType.ALLOW, pattern)
        for name in operations
    ]
    with closing(KafkaAdminClient(bootstrap_servers=broker.bootstrap)) as admin:
        assert not admin.create_acls(rules)["failed"]


def test_the_documented_access_lists_are_enough_with_scram(broker, login, bob, redis_url, caplog):
    allow(broker, bob, "TOPIC", "CREATE", "DESCRIBE", "DESCRIBE_CONFIGS", "READ", "WRITE")
    allow(broker, bob, "GROUP", "READ")
    with Deployment(replace(login, redis=redis_url, partitions=2)) as secured:
        secured.send(crowd(items=40))
        with secured.service(replace(bob, redis=redis_url)):
            secured.check()
    assert "DescribeConfigs" not in caplog.text


def test_appends_work_again_once_a_denied_topic_is_allowed(broker, login, bob):
    open_log(login).close()
    allow(broker, bob, "TOPIC", "DESCRIBE")
    events = crowd(items=5)
    with closing(open_log(bob)) as log:
        with pytest.raises(LogError, match="Authorization"):
            log.append(events)
        allow(broker, bob, "TOPIC", "WRITE")

        def append():
            with suppress(LogError):
                return log.append(events)

        assert list(wait_until(append, "an append").values()) == [len(events)]


def test_a_session_under_the_broker_s_minimum_is_refused(login, tmp_path):
    with Deployment(replace(login, kafka_session=1, db=tmp_path / "db")) as secured:
        pipeline = secured.pipeline()
        with pytest.raises(LogMismatch, match="refuses --kafka-session 1"):
            wait_until(pipeline.step, "the refusal")


def test_redis_over_tls_with_a_user_who_may_run_nothing_dangerous(pem, tmp_path):
    port = free_port()
    flags = ["--tls-port", port, "--tls-auth-clients", "no"]
    flags += ["--tls-cert-file", pem, "--tls-key-file", pem]
    with RedisServer(*flags) as redis, redis.client() as admin:
        admin.execute_command(f"ACL SETUSER bob on >{PASSWORD} ~streamer:* +@all -@dangerous")
        url = f"rediss://bob:{PASSWORD}@127.0.0.1:{port}?ssl_ca_certs={pem}"
        with Deployment(Settings(redis=url, db=tmp_path / "db")) as secured, secured.service():
            for part in cut(crowd(items=40), 2):
                secured.send(part)
            secured.check()

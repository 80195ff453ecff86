"""TLS, SASL and access lists, against a broker and a Redis that demand them."""

import base64
import json
import os
import time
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
from streamer.runtime.settings import BadSettings, Settings
from streamer.runtime.wiring import open_log
from tests.runtime.crowds import crowd, cut
from tests.runtime.deployment import Deployment
from tests.servers import KafkaBroker, RedisServer, free_port, msk, wait_until
from tests.servers.balancer import self_signed
from tests.servers.http import answering

PASSWORD = "correct-horse"
_LOGIN = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="{PASSWORD}";'
_SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
# The broker's own validator of unsigned tokens checks their subject, scope and expiry.
_OAUTH = (
    "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
    'unsecuredLoginStringClaim_sub="ann" unsecuredValidatorRequiredScope="labels";'
)


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """One self-signed certificate with its key: the broker's, the client's and the authority."""
    return self_signed(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def broker(pem):
    properties = {
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.login.oauthbearer.sasl.jaas.config": _OAUTH,
        "listener.name.login.oauthbearer.connections.max.reauth.ms": 600_000,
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
    listeners = {"LOGIN": "SASL_SSL", "MUTUAL": "SSL", "IAM": "PLAINTEXT"}
    server, port = KafkaBroker(properties, listeners, bob), free_port()
    plain, server.msk = server.address("IAM"), f"127.0.0.1:{port}"
    advertised = server.properties["advertised.listeners"]
    server.properties["advertised.listeners"] = advertised.replace(plain, server.msk)
    with server, msk.msk_login(port, plain, pem):
        yield server


@pytest.fixture
def login(broker, pem):
    user = {"kafka_sasl": "plain", "kafka_user": "ann", "kafka_password": PASSWORD}
    return Settings(kafka=broker.address("LOGIN"), kafka_ca=pem, prefix=uuid4().hex, **user)


@pytest.fixture
def mutual(broker, pem):
    return Settings(kafka=broker.address("MUTUAL"), kafka_ca=pem, kafka_cert=pem)


def unsigned_token(scope, life_s):
    now = time.time()
    parts = {"alg": "none"}, {"sub": "ann", "scope": scope, "iat": now, "exp": now + life_s}
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts)
    return "".join(part.rstrip("=") + "." for part in encoded)


@pytest.fixture
def granted():
    return []


@pytest.fixture
def oauth(login, granted):
    def grant(_, headers, body):
        if headers["authorization"].split()[1] != base64.b64encode(b"ann:correct-horse").decode():
            return 401, {"error": "invalid_client"}
        assert body.startswith(b"grant_type=client_credentials&scope=")
        granted.append(unsigned_token(body.decode().rpartition("=")[2], 4))
        return 200, {"access_token": granted[-1], "token_type": "Bearer", "expires_in": 4}

    with answering(grant) as url:
        asked = {"kafka_oauth_scope": "labels", "kafka_oauth_extensions": "logicalCluster=lkc-1"}
        yield replace(login, kafka_sasl="oauthbearer", kafka_oauth_url=url, **asked)


@pytest.fixture
def iam(broker, pem, monkeypatch, tmp_path):
    """Made-up credentials, and no other place where AWS's library could look for any."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": tmp_path / "none",
        "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "none",
        "BOTO_CONFIG": tmp_path / "none",
        "AWS_ACCESS_KEY_ID": msk.KEY,
        "AWS_SECRET_ACCESS_KEY": msk.SECRET,
        "AWS_DEFAULT_REGION": msk.REGION,
    }.items():
        monkeypatch.setenv(name, str(value))
    return Settings(kafka=broker.msk, kafka_ca=pem, kafka_sasl="AWS_MSK_IAM", prefix=uuid4().hex)


@pytest.mark.parametrize("how", ["login", "mutual", "oauth", "iam"])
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


def test_a_connection_outlives_its_token(oauth, granted):
    with closing(open_log(oauth)) as log:
        events, appended = crowd(items=1), []
        wait_until(lambda: appended.append(log.append(events)) or len(granted) >= 3, "new tokens")
        assert list(log.append(events).values()) == [len(events) * (len(appended) + 1)]


def test_a_token_is_read_from_its_file_at_each_login(broker, pem, tmp_path, monkeypatch):
    file = tmp_path / "token"
    settings = Settings(
        kafka=broker.address("LOGIN"), kafka_ca=pem, kafka_sasl="OAUTHBEARER", kafka_token_file=file
    )
    with pytest.raises(LogError, match="cannot read --kafka-token-file"):
        open_log(settings)
    file.write_text(unsigned_token("other", 600))
    with monkeypatch.context() as impatient, pytest.raises(LogError, match="SASL"):
        impatient.setattr(cluster, "TIMEOUT_MS", 1_000)
        open_log(settings)
    file.write_text(unsigned_token("labels", 600) + "\n")
    open_log(settings).close()


def test_a_refusal_by_the_token_endpoint_is_named(oauth):
    with pytest.raises(LogError, match="--kafka-oauth-url answered HTTP 401") as caught:
        open_log(replace(oauth, kafka_password="wrong-horse"))
    assert "horse" not in str(caught.value)


def test_a_wrong_aws_secret_or_no_region_is_refused(iam, monkeypatch):
    monkeypatch.setattr(cluster, "TIMEOUT_MS", 1_000)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another")
    with pytest.raises(LogError, match="SASL"):
        open_log(iam)
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    with pytest.raises(LogError, match="set AWS_DEFAULT_REGION"):
        open_log(iam)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"kafka_sasl": "PLAIN", "kafka_user": "a"}, "needs --kafka-user, --kafka-password"),
        ({"kafka_sasl": "OAUTHBEARER"}, "needs --kafka-oauth-url"),
        ({"kafka_sasl": "AWS_MSK_IAM", "kafka_user": "a"}, "--kafka-user has no use"),
        ({"kafka_password": "a"}, "--kafka-password has no use"),
        ({"schema_registry": "registry:8081"}, "--schema-registry must be an http"),
    ],
)
def test_settings_that_cannot_work_name_their_flag(given, cause):
    with pytest.raises(BadSettings, match=cause):
        Settings(**given)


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


def test_a_redis_without_the_info_command_works(tmp_path):
    with (
        RedisServer("--rename-command", "INFO", "") as redis,
        Deployment(Settings(redis=redis.url, db=tmp_path / "db")) as hardened,
    ):
        hardened.send(crowd(items=20))
        with hardened.service():
            hardened.check()

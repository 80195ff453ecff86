"""Where the log and the store are."""

import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM")
REFRESH_AFTER_S = 5.0
UNLOAD_AFTER_S = 600.0
MEMORY_MB = 2_000  # for the projects that are loaded
MAX_BATCH = 50_000  # records

_LOGIN = (
    "kafka_user",
    "kafka_password",
    "kafka_oauth_url",
    "kafka_oauth_scope",
    "kafka_oauth_extensions",
    "kafka_token_file",
)


class BadSettings(ValueError):
    """Settings that cannot work. The message names the flag."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The log is Kafka if `kafka` is set and the store Redis if `redis` is; the rest is in `db`."""

    kafka: str | None = None
    redis: str | None = field(default=None, repr=False)  # a URL may hold a password
    db: Path = Path("streamer.db")
    prefix: str = "streamer"  # of topics and Redis keys
    group: str | None = None  # the prefix, unless given
    partitions: int = 8  # of an input topic that has to be created
    kafka_session: int = 10  # seconds of silence after which a member loses its partitions
    kafka_tls: bool = False
    kafka_ca: Path | None = None
    kafka_cert: Path | None = None
    kafka_key: Path | None = None
    kafka_sasl: str | None = None
    kafka_user: str | None = None
    kafka_password: str | None = field(default=None, repr=False)
    kafka_oauth_url: str | None = None
    kafka_oauth_scope: str | None = None
    kafka_oauth_extensions: str = ""  # NAME=VALUE, separated by commas
    kafka_token_file: Path | None = None
    schema_registry: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.prefix):
            raise BadSettings("--prefix may hold only letters, digits, '.', '_' and '-'")
        if not (1 <= self.partitions <= 10_000 and 1 <= self.kafka_session <= 300):
            raise BadSettings("--partitions must be 1 to 10,000, and --kafka-session 1 to 300")
        self._check_login()
        for name in ("kafka_oauth_url", "schema_registry"):
            if (url := getattr(self, name)) and not _is_http(url):
                raise BadSettings(f"{_flag(name)} must be an http:// or https:// address")
        if self.kafka_key and not self.kafka_cert:
            raise BadSettings("--kafka-key needs --kafka-cert")

    def kafka_client(self) -> dict[str, Any]:
        """Return the arguments that every kafka-python client needs to connect."""
        hosts = [host.strip() for host in (self.kafka or "").split(",")]
        config: dict[str, Any] = {"bootstrap_servers": hosts, "client_id": self.prefix}
        tls = self.kafka_tls or self.kafka_ca or self.kafka_cert or self._mechanism == "AWS_MSK_IAM"
        config["security_protocol"] = "SSL" if tls else "PLAINTEXT"
        if tls:
            config["ssl_context"] = self._tls_context()
        if self.kafka_sasl:
            config["security_protocol"] = "SASL_" + config["security_protocol"]
            config["sasl_mechanism"] = self._mechanism
            config["sasl_plain_username"] = self.kafka_user
            config["sasl_plain_password"] = self.kafka_password
        if self._mechanism == "OAUTHBEARER":
            config["sasl_oauth_token_provider"] = self._token_provider()
        return config

    @property
    def _mechanism(self) -> str:
        return (self.kafka_sasl or "").upper()

    def _check_login(self) -> None:
        mechanism = self._mechanism
        if mechanism and mechanism not in SASL_MECHANISMS:
            raise BadSettings(f"--kafka-sasl must be one of {', '.join(SASL_MECHANISMS)}")
        needed, optional = ["kafka_user", "kafka_password"], []
        if mechanism in ("", "AWS_MSK_IAM"):
            needed = []
        elif mechanism == "OAUTHBEARER":
            needed = ["kafka_token_file"] if self.kafka_token_file else ["kafka_oauth_url", *needed]
            optional = ["kafka_oauth_scope", "kafka_oauth_extensions"]
        given = [name for name in _LOGIN if getattr(self, name)]
        if not set(needed) <= set(given):
            raise BadSettings(f"--kafka-sasl {mechanism} needs {', '.join(map(_flag, needed))}")
        if unused := [name for name in given if name not in needed + optional]:
            raise BadSettings(
                f"{_flag(unused[0])} has no use with --kafka-sasl {mechanism or 'unset'}"
            )
        if not re.fullmatch(r"([A-Za-z]+=[!-+\--~]+(,|$))*", self.kafka_oauth_extensions):
            raise BadSettings("--kafka-oauth-extensions must look like name=value,name=value")

    def _token_provider(self) -> object:
        from streamer.log.kafka.oauth import ClientCredentials, TokenFile

        extensions = dict(re.findall(r"(\w+)=([^,]+)", self.kafka_oauth_extensions))
        if self.kafka_token_file:
            return TokenFile(self.kafka_token_file, extensions)
        url, client, secret = self.kafka_oauth_url, self.kafka_user, self.kafka_password
        return ClientCredentials(
            url or "", client or "", secret or "", self.kafka_oauth_scope, extensions
        )

    def _tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.kafka_ca)
            if self.kafka_cert:
                context.load_cert_chain(self.kafka_cert, self.kafka_key)
        except OSError as error:
            flags = "--kafka-ca, --kafka-cert or --kafka-key"
            raise BadSettings(f"cannot read {flags} as PEM: {error}") from None
        return context


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False

"""The options of every command that reaches the log or the store."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from streamer.cli.terminal import fail
from streamer.runtime.settings import SASL_MECHANISMS, BadSettings, Settings

_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "kafka": (str | None, "HOSTS", "Kafka brokers, separated by commas."),
    "redis": (str | None, "URL", "Redis or Redis Cluster, as redis:// or rediss://."),
    "db": (Path, "FILE", "The SQLite file that stands in for Kafka and Redis."),
    "prefix": (str, "NAME", "The start of topic names and Redis keys."),
    "group": (str | None, "NAME", "The consumer group, if not the prefix."),
    "partitions": (int, "N", "Partitions of the input topic, if it has to be created."),
    "kafka_session": (int, "SECONDS", "The silence after which a consumer is replaced."),
    "kafka_tls": (bool, None, "Reach Kafka over TLS."),
    "kafka_ca": (Path | None, "FILE", "Trust this authority (PEM); implies TLS."),
    "kafka_cert": (Path | None, "FILE", "A client certificate (PEM); implies TLS."),
    "kafka_key": (Path | None, "FILE", "Its key, if that is a file of its own."),
    "kafka_sasl": (str | None, "NAME", f"One of {', '.join(SASL_MECHANISMS)}."),
    "kafka_user": (str | None, "NAME", "The SASL user, or the OAuth client's id."),
    "kafka_password": (str | None, "TEXT", "Its password or secret; prefer the variable."),
    "kafka_oauth_url": (str | None, "URL", "For OAUTHBEARER: the token endpoint."),
    "kafka_oauth_scope": (str | None, "TEXT", "The scope to ask it for."),
    "kafka_oauth_extensions": (str, "A=B,...", "SASL extensions, such as logicalCluster."),
    "kafka_token_file": (Path | None, "FILE", "For OAUTHBEARER: read the token here instead."),
    "schema_registry": (str | None, "URL", "A Schema Registry, for records in Avro."),
}


def connected(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `settings` parameter by the connection options.

    A log or store that fails ends the command with its message, not a traceback.
    """

    @functools.wraps(command)
    def run(**given: Any) -> None:
        from streamer.log.base import LogError, LogMismatch
        from streamer.store.base import StoreError, UnusableStore

        try:
            settings = Settings(**{name: given.pop(name) for name in _OPTIONS})
            command(settings=settings, **given)
        except (BadSettings, LogError, LogMismatch, StoreError, UnusableStore) as error:
            fail(error)

    own = inspect.signature(command, eval_str=True).parameters.values()
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in own if p.name != "settings"]
    parameters += map(_parameter, _OPTIONS)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def _parameter(name: str) -> inspect.Parameter:
    kind, metavar, text = _OPTIONS[name]
    option = typer.Option(
        "--" + name.replace("_", "-"),
        envvar=f"STREAMER_{name.upper()}",
        metavar=metavar,
        help=text,
        rich_help_panel="Connection",
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=getattr(Settings, name),
        annotation=Annotated[kind, option],
    )

"""Real servers for tests and benchmarks, each on free loopback ports with a folder of its own."""

from tests.servers.kafka import KafkaBroker, KafkaCluster
from tests.servers.process import Server, free_port, wait_until
from tests.servers.programs import Missing, chromium_path, program
from tests.servers.prometheus import Alertmanager, Prometheus
from tests.servers.proxy import LossyProxy
from tests.servers.redis import RedisCluster, RedisServer

__all__ = [
    "Alertmanager",
    "KafkaBroker",
    "KafkaCluster",
    "LossyProxy",
    "Missing",
    "Prometheus",
    "RedisCluster",
    "RedisServer",
    "Server",
    "chromium_path",
    "free_port",
    "program",
    "wait_until",
]

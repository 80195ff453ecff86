"""An Apache Kafka broker, run from its Maven artifacts."""

import base64
import fcntl
import hashlib
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.servers.process import HOST, Server, free_port
from tests.servers.programs import program

_POM = Path(__file__).with_name("pom.xml")
_CACHE = Path(__file__).parents[2] / ".cache"
_STARTED = "Kafka Server started"
_LOGGING = """\
rootLogger = WARN, out
logger.start = INFO
logger.start.name = kafka.server.KafkaRaftServer
appender.out.type = Console
appender.out.name = out
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %d %p %m (%c)%n
"""
_ONE_SMALL_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 8 * 2**20,
}


def _jars():
    """Return the folder of the broker's jars, which Maven fills on first use."""
    folder = _CACHE / f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]}"
    _CACHE.mkdir(exist_ok=True)
    with open(_CACHE / "kafka.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
            subprocess.run([program("mvn"), "-B", "-q", "-f", _POM, *goal], cwd=_CACHE, check=True)
            partial.rename(folder)
    return folder


class KafkaBroker(Server):
    """One KRaft node.

    `properties` add to or replace its settings. `listeners` maps the names of further listeners
    to their protocols, as in {"SECURE": "SASL_SSL"}. `format_flags` go to the tool that formats
    its storage.
    """

    def __init__(self, properties=None, listeners=None, format_flags=()):
        super().__init__()
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self._ports = {name: free_port() for name in protocols} | {"PLAINTEXT": self.port}
        self.bootstrap = self.address("PLAINTEXT")
        endpoints = ",".join(f"{name}://{self.address(name)}" for name in protocols)
        self.properties = {
            **_ONE_SMALL_NODE,
            "log.dirs": self.folder / "data",
            "controller.quorum.voters": f"1@{self.address('CONTROLLER')}",
            "listeners": endpoints,
            "advertised.listeners": endpoints,
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            **(properties or {}),
        }
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self._format_flags = format_flags
        self._starts = 0

    def address(self, listener):
        """Return a listener's host:port."""
        return f"{HOST}:{self._ports[listener]}"

    def command(self):
        java = [
            program("java"),
            *("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
            "-Dlog4j2.configurationFile=log4j2.properties",
            *("-cp", f"{_jars()}/*"),
        ]
        settings = self.folder / "server.properties"
        settings.write_text("".join(f"{key}={value}\n" for key, value in self.properties.items()))
        (self.folder / "log4j2.properties").write_text(_LOGGING)
        if not (self.folder / "data").exists():
            tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={self.cluster_id}"]
            tool += self._format_flags
            subprocess.run(
                [*java, *tool, "-c", settings], cwd=self.folder, stdout=subprocess.PIPE, check=True
            )
        return [*java, "kafka.Kafka", settings]

    def is_ready(self):
        # The port accepts connections well before the broker serves them.
        before, self._starts = self._starts, self.log_text().count(_STARTED)
        return self._starts > before


class KafkaCluster:
    """Three nodes, with three copies of every partition. A write needs two."""

    def __enter__(self):
        replicated = {
            "default.replication.factor": 3,
            "offsets.topic.replication.factor": 3,
            "min.insync.replicas": 2,
        }
        self.nodes = {n: KafkaBroker(replicated | {"node.id": n}) for n in (1, 2, 3)}
        voters = ",".join(f"{n}@{node.address('CONTROLLER')}" for n, node in self.nodes.items())
        for node in self.nodes.values():
            node.properties["controller.quorum.voters"] = voters
            node.cluster_id = self.nodes[1].cluster_id
        self.bootstrap = ",".join(node.bootstrap for node in self.nodes.values())
        with ThreadPoolExecutor(3) as pool:  # none is ready until two have met
            list(pool.map(KafkaBroker.start, self.nodes.values()))
        return self

    def __exit__(self, *_):
        for node in self.nodes.values():
            node.close()

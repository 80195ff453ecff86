"""Redis, alone and as a cluster."""

from contextlib import ExitStack

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.servers.process import HOST, Server, free_port, wait_until
from tests.servers.programs import program

_SLOTS = 16_384


class RedisServer(Server):
    """An append-only Redis that never evicts. `flags` are further redis-server arguments."""

    def __init__(self, *flags):
        super().__init__()
        self.flags = flags
        self.url = f"redis://{HOST}:{self.port}"

    def command(self):
        return [
            program("redis-server"),
            *("--bind", HOST, "--port", self.port, "--dir", self.folder),
            *("--appendonly", "yes", "--save", "", "--maxmemory-policy", "noeviction"),
            *self.flags,
        ]

    def client(self):
        """Return a client that sends each command once."""
        return redis.Redis(HOST, self.port, retry=Retry(NoBackoff(), 0))

    def is_ready(self):
        try:
            with self.client() as client:
                return client.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:  # also raised while it loads its data
            return False


class RedisCluster:
    """Three masters that share the slots equally."""

    def __enter__(self):
        bus_ports = [free_port() for _ in range(3)]
        with ExitStack() as stack:
            self.nodes = [
                stack.enter_context(RedisServer("--cluster-enabled", "yes", "--cluster-port", port))
                for port in bus_ports
            ]
            clients = [stack.enter_context(node.client()) for node in self.nodes]
            for index, client in enumerate(clients):
                first, last = index * _SLOTS // 3, (index + 1) * _SLOTS // 3 - 1
                client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
                client.execute_command("CLUSTER", "ADDSLOTSRANGE", first, last)
            for client in clients[1:]:
                client.execute_command("CLUSTER", "MEET", HOST, self.nodes[0].port, bus_ports[0])
            wait_until(
                lambda: all(client.cluster("INFO")["cluster_state"] == "ok" for client in clients),
                "the Redis nodes to form a cluster",
            )
            self._stack = stack.pop_all()
        self.url = self.nodes[0].url
        return self

    def __exit__(self, *_):
        self._stack.close()

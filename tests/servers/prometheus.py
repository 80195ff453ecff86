"""Prometheus and Alertmanager."""

import httpx
import yaml

from tests.servers.process import HOST, PLAIN_HTTP, Server
from tests.servers.programs import program


class _Configured(Server):
    """What the two share: a YAML file, an HTTP port and a ready check."""

    def __init__(self, config):
        super().__init__()
        self.url = f"http://{HOST}:{self.port}"
        (self.folder / "config.yml").write_text(yaml.safe_dump(config))
        self._flags = ["--config.file=config.yml", f"--web.listen-address={HOST}:{self.port}"]

    def get(self, path, **params):
        """Return the reply to a GET, or raise with the server's explanation."""
        reply = httpx.get(self.url + path, params=params, timeout=30, **PLAIN_HTTP)
        if reply.is_error:
            raise httpx.HTTPError(f"{path} {params} gave {reply.status_code}: {reply.text}")
        return reply

    def is_ready(self):
        try:
            return self.get("/-/ready").is_success
        except httpx.HTTPError:
            return False


class Prometheus(_Configured):
    """Scrapes each host:port in `targets` every second, as the job "streamer".

    `config` replaces whole sections of the configuration.
    """

    def __init__(self, targets=(), rule_files=(), config=None):
        scrape = {"job_name": "streamer", "static_configs": [{"targets": list(targets)}]}
        super().__init__(
            {
                "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
                "rule_files": [str(path) for path in rule_files],
                "scrape_configs": [scrape],
                **(config or {}),
            }
        )

    def command(self):
        return [program("prometheus"), *self._flags, "--storage.tsdb.path=data"]

    def query(self, expression):
        """Return an instant query's series, each {"metric": labels, "value": [time, text]}."""
        return self.get("/api/v1/query", query=expression).json()["data"]["result"]


class Alertmanager(_Configured):
    """One node with clustering off. By default it notifies nobody."""

    def __init__(self, config=None):
        super().__init__(config or {"route": {"receiver": "none"}, "receivers": [{"name": "none"}]})

    def command(self):
        flags = ["--storage.path=data", "--cluster.listen-address="]
        return [program("alertmanager"), *self._flags, *flags]

    def alerts(self):
        """Return the alerts that are firing."""
        return self.get("/api/v2/alerts").json()

"""The API as `streamer run` serves it, on each log and store."""

from contextlib import ExitStack
from itertools import islice
from uuid import uuid4

import pytest

from tests.servers import wait_until
from tests.web.support import Api, crowd, streamer_run


@pytest.fixture(params=["sqlite", "kafka and redis"])
def replicas(request, tmp_path):
    """Two addresses. On Kafka they are two processes, of which only one owns a given project."""
    if request.param == "sqlite":
        with streamer_run(tmp_path) as url:
            yield url, url
        return
    flags = ["--kafka", request.getfixturevalue("kafka").bootstrap, "--prefix", uuid4().hex]
    flags += ["--redis", request.getfixturevalue("redis_url"), "--partitions", "2"]
    with ExitStack() as stack:
        yield [stack.enter_context(streamer_run(tmp_path / name, *flags)) for name in "ab"]


def test_any_replica_answers_for_any_project(replicas, http):
    name = "a/{b} \x00.."
    for project in ("pets", "{odd}:name/"):
        one, other = (Api(url, project, http) for url in replicas)
        one.request("POST", "/v1/events", json=crowd(name)).raise_for_status()
        wait_until(lambda api=other: not api.get("check", worker=name)["allowed"], "the ban")
        other.send([{"type": "refresh"}])
        for api in (one, other):
            assert len(api.all_rows("items", limit=7)) == 90
            assert api.all_rows("workers", limit=4)[0]["worker"] == name
            assert len(api.request("GET", "/v1/consensus.csv").text.splitlines()) == 91
            assert api.request("GET", "/worker", worker=name).status_code == 200
        alert = one.all_rows("alerts")[0]
        with http.stream("GET", other.link("/v1/alerts/stream", after="start")) as stream:
            assert f"id: {alert['id']}" in islice(stream.iter_lines(), 5)
        assert other.decide(name, "unban").json()["applied"]
        assert one.get("check", worker=name)["allowed"]
        assert one.request("PUT", "/v1/policy", json={"method": "mean"}).status_code == 422
        one.request("DELETE", "/v1/project").raise_for_status()
        assert other.get("projects") == []
    assert "streamer_" in http.get(f"{replicas[0]}/metrics").text

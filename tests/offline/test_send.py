import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from streamer.runtime.pipeline import Pipeline
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log, open_store
from tests.offline.services import Streamer
from tests.runtime.deployment import Deployment
from tests.servers import wait_until


@pytest.mark.parametrize("flags", ["", "--project pets --gold gold.csv --classes cat,dog,fox"])
def test_sending_a_file_gives_the_alerts_and_consensus_of_its_replay(job, flags):
    job.run(f"replay labels.csv --out out {flags}")
    job.run(f"send labels.csv --db s.db --refresh {flags}")
    settings, project = Settings(db=Path("s.db")), "pets" if flags else "default"
    with closing(open_log(settings)) as log, closing(open_store(settings, create=True)) as store:
        with closing(Pipeline(log, store, destinations={}, refresh_after_s=0)) as pipeline:
            pipeline.drain()
        ids = [alert.id for alert in store.alerts(project)]
        assert ids == [alert["id"] for alert in job.alerts()] != []
        for row in job.rows("consensus.csv"):
            stored = store.item(project, row["item"], "")
            assert (stored.label, stored.status) == (row["label"], row["status"])


@pytest.mark.parametrize(
    ("rows", "flags"),
    [("i,w,a\n" * 6_000 + "i,,a\n" * 6_001, ""), ("i,w,a\n", "--scale nominal --method mean")],
    ids=["mostly bad", "policy"],
)
def test_nothing_of_a_refused_file_is_sent(desk, rows, flags):
    desk.write("labels.csv", "item,worker,label\n" + rows)
    desk.run(f"send labels.csv --db s.db {flags}", status=1)
    assert not Path("s.db").exists()


def test_bad_rows_are_listed_while_the_rest_is_sent(desk):
    said = desk.run("send - --db s.db", stdin="item,worker,label\ni,w,a\ni,,a\nj,w,a\n")
    assert "standard input line 3: worker is missing" in said
    assert "Sent 2 events for default to s.db; 1 bad" in said
    assert f"No running service reads {Path('s.db').resolve()}" in said


def test_a_policy_flag_changes_only_what_it_names_and_a_file_replaces_all(desk):
    def policy_after(flags):
        desk.run(f"send labels.csv --db s.db {flags}")
        with Deployment(Settings(db=Path("s.db"))) as deployment:
            deployment.pipeline().drain()
            policy = deployment.store.summary("default").policy
        return policy.scale, policy.bans.shadow, policy.cost.budget_labels

    desk.write("labels.csv", "item,worker,label\ni,w,1\nj,w,2\n")
    desk.write("policy.toml", "bans.shadow = true\ncost.budget_labels = 50\n")
    assert policy_after("--policy policy.toml") == ("nominal", True, 50)
    assert policy_after("--scale ordinal") == ("ordinal", True, 50)
    assert policy_after("--shadow") == ("ordinal", True, 50)
    assert policy_after("--policy policy.toml") == ("nominal", True, 50)


def test_sending_from_another_folder_reaches_the_service_at_its_url(desk, tmp_path, monkeypatch):
    desk.write("labels.csv", "item,worker,label\ni,w,a\ni,,a\nj,w,a\n")
    settings = Settings(db=tmp_path / "elsewhere.db")
    with Deployment(settings) as deployment, deployment.service() as service:
        assert service.url in desk.run(f"send labels.csv --url {service.url} --project one")
        monkeypatch.setenv("STREAMER_URL", service.url)
        assert service.url in desk.run("send labels.csv --project two")
        said = desk.run(f"send labels.csv --project three --db {settings.db}")
        assert service.url not in said and "No running service" not in said
        wait_until(lambda: deployment.store.rejected_total() == 3, "the bad rows")
        assert [deployment.store.summary(name).labels for name in ("one", "two", "three")] == [
            2
        ] * 3
    assert "no answer from" in desk.run("send labels.csv", status=1)
    assert not Path("streamer.db").exists()


def test_lines_on_an_open_pipe_reach_the_running_service():
    with Streamer() as service:
        command = [sys.executable, "-m", "streamer", "send", "-", "--db", service.db]
        with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as sender:
            for item in "ab":
                sender.stdin.write(f'{{"item": "{item}", "worker": "w", "label": 1}}\n'.encode())
                wait_until(lambda i=item: service.get("/v1/item", item=i).is_success, "the label")
        assert sender.returncode == 0


def test_items_and_rulings_are_sent_alone_and_bad_rows_become_problems(desk):
    desk.write("items.csv", "item,text,priority\na,A cat?,1\nb,A dog?,2\nc,A fox?,high\n")
    desk.write("rulings.csv", "item,truth\na,cat\n")
    desk.run("send --items items.csv --db s.db")
    desk.run("send --rulings rulings.csv --db s.db")
    assert "--items" in desk.run("send --db s.db", status=1)
    settings = Settings(db=Path("s.db"))
    with closing(open_log(settings)) as log, closing(open_store(settings, create=True)) as store:
        with closing(Pipeline(log, store, destinations={}, refresh_after_s=0)) as pipeline:
            pipeline.drain()
        summary = store.summary("default")
        assert (summary.registered, summary.rulings) == (2, 1)
        assert store.task_queues("default").about("b").text == "A dog?"
        [rejected] = store.rejected("default")
        assert rejected.reason.startswith("items.csv line 4: priority")


def test_sending_a_file_never_loads_the_engine(job):
    script = (
        "import sys; from streamer.cli.main import app; "
        "app('send labels.csv --db log.db'.split(), standalone_mode=False); "
        "sys.exit('numba' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, "Sent 1,800 events" in done.stdout) == (0, True)

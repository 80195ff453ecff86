from streamer import Project
from streamer.offline import digest
from streamer.store.rows import rank_of
from tests.web.support import crowd


def test_the_digest_keeps_the_riskiest_workers_and_the_least_sure_items(monkeypatch):
    monkeypatch.setattr(digest, "MAX_ROWS", 3)
    project = Project(policy={"stopping": {"max_labels": 3, "confidence": 0.9999}})
    for event in crowd():
        project.apply(event)
    disputed = sorted(row.confidence for row in project.consensus() if row.status == "disputed")
    workers = sorted(project.workers(), key=lambda record: (rank_of(record), record.worker))
    kept = digest.Digest(project)
    assert len(disputed) > 3
    assert [row.confidence for row in kept.disputed()] == disputed[:3]
    assert kept.workers() == workers[:3]
    assert kept.workers("ok") == [record for record in workers if record.status == "ok"][:3]

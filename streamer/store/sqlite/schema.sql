CREATE TABLE IF NOT EXISTS shards (
    shard INTEGER PRIMARY KEY, token TEXT NOT NULL,
    next_offset INTEGER NOT NULL DEFAULT 0, state BLOB NOT NULL DEFAULT x'');
CREATE TABLE IF NOT EXISTS cursors (
    shard INTEGER, destination TEXT, queued INTEGER NOT NULL, sent INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (shard, destination));
CREATE TABLE IF NOT EXISTS outbox (
    shard INTEGER, destination TEXT, cursor INTEGER, parcel BLOB NOT NULL,
    PRIMARY KEY (shard, destination, cursor));
CREATE TABLE IF NOT EXISTS rejected (
    id INTEGER PRIMARY KEY, shard INTEGER NOT NULL, project TEXT, time REAL, record BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS refused (
    id INTEGER PRIMARY KEY, shard INTEGER NOT NULL, project TEXT, time REAL, record BLOB NOT NULL);

CREATE TABLE IF NOT EXISTS projects (
    project TEXT PRIMARY KEY, shard INTEGER NOT NULL, first_gold_item TEXT,
    summary BLOB, open_alerts BLOB, head BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS pages (
    project TEXT, name TEXT, page BLOB NOT NULL, PRIMARY KEY (project, name));
CREATE TABLE IF NOT EXISTS tails (
    id INTEGER PRIMARY KEY, project TEXT NOT NULL, chunk BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS tails_by_project ON tails (project);

CREATE TABLE IF NOT EXISTS workers (
    project TEXT, worker TEXT, rank REAL NOT NULL, record BLOB NOT NULL,
    PRIMARY KEY (project, worker));
CREATE INDEX IF NOT EXISTS workers_by_rank ON workers (project, rank, worker);
CREATE TABLE IF NOT EXISTS consensus (
    project TEXT, item TEXT, view TEXT, status TEXT NOT NULL, answer BLOB NOT NULL,
    PRIMARY KEY (project, item, view)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS consensus_by_status ON consensus (project, status, item, view);
CREATE TABLE IF NOT EXISTS alerts (
    project TEXT, number INTEGER, id TEXT NOT NULL, worker TEXT, record BLOB NOT NULL,
    PRIMARY KEY (project, number));
CREATE INDEX IF NOT EXISTS alerts_by_id ON alerts (project, id);

CREATE TABLE IF NOT EXISTS held (
    project TEXT PRIMARY KEY, shard INTEGER NOT NULL, record BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS waiting (
    id INTEGER PRIMARY KEY, project TEXT NOT NULL, chunk BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS marks (
    shard INTEGER, key BLOB, value BLOB NOT NULL, PRIMARY KEY (shard, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS claims (
    key TEXT PRIMARY KEY, holder TEXT NOT NULL, expires REAL NOT NULL);
CREATE INDEX IF NOT EXISTS claims_by_expiry ON claims (expires);
CREATE TABLE IF NOT EXISTS rejected_totals (project TEXT PRIMARY KEY, total INTEGER NOT NULL);
INSERT INTO rejected_totals SELECT coalesce(project, ''), count(*) FROM rejected
    WHERE NOT EXISTS (SELECT * FROM rejected_totals) GROUP BY 1;

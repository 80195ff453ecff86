CREATE TABLE IF NOT EXISTS task_budgets (project TEXT PRIMARY KEY, tasks_left INTEGER);
CREATE TABLE IF NOT EXISTS task_systems (
    project TEXT, system TEXT, weight REAL NOT NULL, PRIMARY KEY (project, system));
CREATE TABLE IF NOT EXISTS task_items (
    project TEXT, item TEXT, about BLOB NOT NULL, PRIMARY KEY (project, item));
-- `rank` is the priority negated, so that one comparison finds an entry in a lane.
CREATE TABLE IF NOT EXISTS task_queue (
    project TEXT, item TEXT, lane INTEGER NOT NULL, rank REAL NOT NULL, labels INTEGER NOT NULL,
    PRIMARY KEY (project, item)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS task_lanes ON task_queue (project, lane, rank, item, labels);
-- A row for each item that a worker has had. `stage` is 0 given, 1 sent, 2 skipped or 3 voted on.
-- `expires` is null once the answer is applied or the item is given back.
CREATE TABLE IF NOT EXISTS task_turns (
    project TEXT, item TEXT, worker TEXT, stage INTEGER NOT NULL, expires REAL,
    PRIMARY KEY (project, item, worker)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS task_expiries ON task_turns (project, expires) WHERE expires IS NOT NULL;
CREATE INDEX IF NOT EXISTS task_holders ON task_turns (project, worker, expires)
    WHERE expires IS NOT NULL;

-- The pieces of a report that seldom change, each stored once.
CREATE TABLE parts (
    id INTEGER PRIMARY KEY,
    sha256 BLOB NOT NULL UNIQUE,
    json TEXT NOT NULL
) STRICT;

CREATE TABLE hosts (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    -- The run that is this host's baseline.
    pinned INTEGER REFERENCES runs
) STRICT;

-- Each combination of what lists are filtered by. A filter picks among these few rows, and so never scans runs.
CREATE TABLE sorts (
    id INTEGER PRIMARY KEY,
    host_id TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
    user TEXT NOT NULL,
    environment TEXT NOT NULL,
    kind TEXT NOT NULL,
    verdict TEXT NOT NULL,
    -- Empty for none.
    cause TEXT NOT NULL,
    UNIQUE (host_id, user, environment, kind, verdict, cause)
) STRICT;

-- `seq` is the order of arrival: a host's clock may be wrong.
CREATE TABLE runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    created_at TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    host_id TEXT NOT NULL REFERENCES hosts,
    imported INTEGER NOT NULL,
    sort INTEGER NOT NULL REFERENCES sorts,
    summary TEXT NOT NULL,
    facts INTEGER NOT NULL REFERENCES parts,
    judgement INTEGER NOT NULL REFERENCES parts,
    streak INTEGER NOT NULL,
    note TEXT
) STRICT;

-- The rest of each report, as zlib-compressed JSON. Apart, so that lists never page it in.
CREATE TABLE bodies (
    seq INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    json_zlib BLOB NOT NULL
) STRICT;

-- A host's consecutive runs with identical results, so that a page of the timeline never scans the runs that it folds.
CREATE TABLE streaks (
    -- Its newest run.
    seq INTEGER PRIMARY KEY,
    streak INTEGER NOT NULL UNIQUE,
    host_id TEXT NOT NULL,
    sort INTEGER NOT NULL,
    count INTEGER NOT NULL,
    -- How its first run differs from the run before.
    change_count INTEGER NOT NULL,
    first_change TEXT,
    run_before TEXT
) STRICT;

CREATE TABLE accepted_warnings (
    host_id TEXT NOT NULL,
    cause TEXT NOT NULL,
    evidence TEXT NOT NULL,
    PRIMARY KEY (host_id, cause, evidence)
) STRICT, WITHOUT ROWID;

CREATE INDEX runs_by_host ON runs (host_id);
CREATE INDEX runs_by_sort ON runs (sort);
CREATE INDEX runs_by_streak ON runs (streak);
CREATE INDEX runs_by_age ON runs (received_at);
CREATE INDEX runs_with_notes ON runs (streak) WHERE note IS NOT NULL;
CREATE INDEX streaks_by_host ON streaks (host_id);
CREATE INDEX streaks_by_sort ON streaks (sort);

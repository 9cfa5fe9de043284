-- The pieces of a report that seldom change, each stored once.
CREATE TABLE parts (
    id INTEGER PRIMARY KEY,
    sha256 BLOB NOT NULL UNIQUE,
    json TEXT NOT NULL
) STRICT;

-- `seq` is the order of arrival: a host's clock may be wrong.
CREATE TABLE runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    created_at TEXT NOT NULL,
    host_id TEXT NOT NULL,
    host_name TEXT NOT NULL,
    user TEXT NOT NULL,
    environment TEXT NOT NULL,
    kind TEXT NOT NULL,
    verdict TEXT NOT NULL,
    cause TEXT,
    summary TEXT NOT NULL,
    facts INTEGER NOT NULL REFERENCES parts,
    judgement INTEGER NOT NULL REFERENCES parts
) STRICT;

-- The rest of each report, as zlib-compressed JSON. Apart, so that lists never page it in.
CREATE TABLE bodies (
    seq INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    json_zlib BLOB NOT NULL
) STRICT;

CREATE INDEX runs_by_host ON runs (host_id);
CREATE INDEX runs_by_kind ON runs (kind);
CREATE INDEX runs_by_verdict ON runs (verdict);
CREATE INDEX runs_by_cause ON runs (cause) WHERE cause IS NOT NULL;

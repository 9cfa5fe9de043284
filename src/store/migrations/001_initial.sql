-- "cudr" marks the file as ours.
PRAGMA application_id = 0x63756472;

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
    pinned INTEGER REFERENCES runs ON DELETE SET NULL,
    label TEXT,
    -- What the lab page needs of its runs, as JSON, so that the page reads no report.
    profile TEXT NOT NULL DEFAULT '{}',
    figures TEXT NOT NULL DEFAULT '{}'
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

CREATE INDEX hosts_by_pinned_run ON hosts (pinned);
CREATE INDEX runs_by_host ON runs (host_id);
CREATE INDEX runs_by_facts ON runs (facts);
CREATE INDEX runs_by_judgement ON runs (judgement);
CREATE INDEX runs_by_sort ON runs (sort);
CREATE INDEX runs_by_streak ON runs (streak);
CREATE INDEX runs_by_age ON runs (received_at);
CREATE INDEX runs_with_notes ON runs (streak) WHERE note IS NOT NULL;
CREATE INDEX streaks_by_host ON streaks (host_id);
CREATE INDEX streaks_by_sort ON streaks (sort);

-- On a viewer: the hosts whose agents have joined it. One with no token has been revoked.
CREATE TABLE members (
    host_id TEXT PRIMARY KEY REFERENCES hosts ON DELETE CASCADE,
    clone_of TEXT REFERENCES hosts ON DELETE SET NULL,
    agent_version TEXT NOT NULL DEFAULT '',
    -- Of its last check-in.
    turn INTEGER NOT NULL DEFAULT 0,
    nonce_sha256 BLOB,
    last_contact INTEGER NOT NULL DEFAULT (unixepoch()),
    silent_from INTEGER NOT NULL DEFAULT (unixepoch() + 60)
) STRICT;

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    sha256 BLOB NOT NULL UNIQUE,
    role TEXT NOT NULL,
    name TEXT NOT NULL DEFAULT '',
    created_at INTEGER NOT NULL DEFAULT (unixepoch()),
    expires_at INTEGER,
    host_id TEXT UNIQUE REFERENCES members ON DELETE CASCADE,
    -- For a browser's session, the token that it signed in with.
    parent TEXT REFERENCES tokens ON DELETE CASCADE
) STRICT;

-- The jobs that a viewer has asked its hosts for.
CREATE TABLE requests (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    host_id TEXT NOT NULL REFERENCES members ON DELETE CASCADE,
    job TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',
    created_at INTEGER NOT NULL DEFAULT (unixepoch()),
    expires_at INTEGER NOT NULL,
    run TEXT,
    error TEXT
) STRICT;

CREATE INDEX requests_by_host ON requests (host_id, state);

-- On a host: the viewers that it reports to, each with the check-in to send next.
CREATE TABLE viewers (
    url TEXT PRIMARY KEY,
    token TEXT NOT NULL,
    turn INTEGER NOT NULL,
    nonce TEXT NOT NULL,
    -- The hash of the enrolment token, once it has joined.
    joined_with BLOB
) STRICT;

-- The runs that a viewer has not acknowledged.
CREATE TABLE outbox (
    viewer TEXT NOT NULL REFERENCES viewers ON DELETE CASCADE ON UPDATE CASCADE,
    seq INTEGER NOT NULL REFERENCES runs,
    PRIMARY KEY (seq, viewer)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER queue_for_viewers AFTER INSERT ON runs WHEN NOT new.imported BEGIN
    INSERT INTO outbox SELECT url, new.seq FROM viewers WHERE joined_with NOT NULL;
END;

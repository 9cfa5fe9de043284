-- As JSON: the findings that stand on this host, and its GPUs with their last figures.
ALTER TABLE hosts ADD COLUMN ledger TEXT NOT NULL DEFAULT '{}';

-- As JSON: the fix that was applied or undone with this run.
ALTER TABLE runs ADD COLUMN fix TEXT;
CREATE INDEX runs_with_fixes ON runs (streak) WHERE fix IS NOT NULL;

-- A sort also says what its runs looked at, and whether that used the GPU.
CREATE TABLE new_sorts (
    id INTEGER PRIMARY KEY,
    host_id TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
    user TEXT NOT NULL,
    environment TEXT NOT NULL,
    kind TEXT NOT NULL,
    verdict TEXT NOT NULL,
    -- Empty for none.
    cause TEXT NOT NULL,
    subject TEXT NOT NULL,
    subject_title TEXT NOT NULL,
    worked INTEGER NOT NULL,
    UNIQUE (host_id, subject, user, environment, kind, verdict, cause, subject_title, worked)
) STRICT;
-- This is right for shells. The other runs are sorted anew from their reports.
INSERT INTO new_sorts SELECT *, 'shell:' || user, user || '''s shell', verdict IN ('ok', 'warning') FROM sorts;
DROP TABLE sorts;
ALTER TABLE new_sorts RENAME TO sorts;

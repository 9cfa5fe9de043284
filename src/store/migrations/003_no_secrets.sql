-- The files that may still hold what this migration takes out of the runs. Each is struck off once it has been swept,
-- which cannot be done inside a transaction.
CREATE TABLE unswept (file TEXT PRIMARY KEY) STRICT;
INSERT INTO unswept SELECT column1 FROM (VALUES ('history.db'), ('history-format-1.db'), ('history-format-2.db'))
    WHERE EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'runs');

-- Each time that the kernel killed a process of a task for want of memory. key is the agent's name for the kill,
-- so that one that is sent again counts once. cause is 'limit', 'node' or 'unknown'.
-- memory_limit is NULL for a task without one. age is the seconds for which the task had run.
CREATE TABLE oom_kills (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at INTEGER NOT NULL,
  node_id TEXT NOT NULL,
  key TEXT NOT NULL,
  service TEXT NOT NULL,
  slot INTEGER NOT NULL,
  task_id TEXT NOT NULL,
  cause TEXT NOT NULL,
  memory_limit REAL,
  ended INTEGER NOT NULL,
  age REAL,
  UNIQUE (node_id, key)
) STRICT;
CREATE INDEX oom_kills_by_time ON oom_kills (at);

-- The bytes of the file system that holds Docker's root, as last reported in the five minutes that end at `at`.
CREATE TABLE disk_use (
  at INTEGER NOT NULL,
  node_id TEXT NOT NULL,
  used REAL NOT NULL,
  total REAL NOT NULL,
  PRIMARY KEY (at, node_id)
) STRICT, WITHOUT ROWID;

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

-- What sizing needs beside a row of samples, for agents that measure it. tasks packs 20 little-endian bytes a task:
-- its series id as a uint32, then as float32 the most and the least memory that it held, its highest cpu, and the
-- seconds for which it had run.
CREATE TABLE sample_peaks (
  at INTEGER NOT NULL,
  node_id TEXT NOT NULL,
  tasks BLOB NOT NULL,
  UNIQUE (at, node_id)
) STRICT;

-- The same over the five minutes that end at `at`.
CREATE TABLE rollup_peaks (
  at INTEGER NOT NULL,
  node_id TEXT NOT NULL,
  tasks BLOB NOT NULL,
  UNIQUE (at, node_id)
) STRICT;

-- The most memory that a task held as it started. It is kept for as long as the task runs, however long ago that was.
CREATE TABLE task_starts (
  task_id TEXT PRIMARY KEY,
  service TEXT NOT NULL,
  seen_at INTEGER NOT NULL,
  peak REAL NOT NULL,
  watched INTEGER NOT NULL
) STRICT;
CREATE INDEX task_starts_by_time ON task_starts (seen_at);

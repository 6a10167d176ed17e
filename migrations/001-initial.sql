-- Times are milliseconds since the epoch, by this manager's clock.

-- One line of history. It belongs to a service and slot, so it outlives any one task.
-- Tasks of global services have slot 0 and their node's id; for all others node_id is ''.
CREATE TABLE series (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  service TEXT NOT NULL,
  slot INTEGER NOT NULL,
  node_id TEXT NOT NULL,
  UNIQUE (service, slot, node_id)
) STRICT;

-- One row a node and interval. cpu and memory are the whole node's, or NULL where they could not be read.
-- tasks packs 32 little-endian bytes a task: its series id as a uint32, then as float32 its cpu, memory,
-- throttled share, and bytes a second read, written, received and sent.
CREATE TABLE samples (
  at INTEGER NOT NULL,
  node_id TEXT NOT NULL,
  seconds REAL NOT NULL,
  cpu REAL,
  memory REAL,
  tasks BLOB NOT NULL,
  UNIQUE (at, node_id)
) STRICT;

-- The means of samples over the five minutes that end at `at`, in the same form.
CREATE TABLE rollups (
  at INTEGER NOT NULL,
  node_id TEXT NOT NULL,
  seconds REAL NOT NULL,
  cpu REAL,
  memory REAL,
  tasks BLOB NOT NULL,
  UNIQUE (at, node_id)
) STRICT;

-- The five-minute periods with samples that their rollup does not hold yet.
CREATE TABLE pending_rollups (at INTEGER PRIMARY KEY) STRICT;

-- Each node's latest report without its samples, as JSON, and the time of its latest sample by its own clock.
CREATE TABLE nodes (
  id TEXT PRIMARY KEY,
  reported_at INTEGER NOT NULL,
  last_sample REAL NOT NULL,
  facts TEXT NOT NULL
) STRICT;

CREATE TABLE plans (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  created_at INTEGER NOT NULL,
  author TEXT NOT NULL,
  status TEXT NOT NULL,
  plan TEXT NOT NULL
) STRICT;

CREATE TABLE moves (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  plan_id INTEGER REFERENCES plans (id) ON DELETE SET NULL,
  at INTEGER NOT NULL,
  service TEXT NOT NULL,
  from_node TEXT NOT NULL,
  to_node TEXT NOT NULL,
  ok INTEGER NOT NULL,
  message TEXT NOT NULL,
  milliseconds INTEGER NOT NULL
) STRICT;
CREATE INDEX moves_by_plan ON moves (plan_id);

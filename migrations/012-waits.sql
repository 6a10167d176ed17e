-- The samples of the last minutes in which some task waited or met a limit of its own, as JSON: see store/waits.ts.
CREATE TABLE waits (
  at INTEGER NOT NULL,
  node_id TEXT NOT NULL,
  kept_until INTEGER NOT NULL,
  sample TEXT NOT NULL,
  PRIMARY KEY (at, node_id)
) STRICT;

-- The command that cures what an event tells of, where that depends on the swarm as it was then.
ALTER TABLE events ADD COLUMN command TEXT;

-- The bytes that a node's services exchanged, as callers, in the sample that ended at `at`.
-- flows is a JSON array of [service, peer, bytes]. A peer is a service's name or, where that was not known,
-- "NETWORK/ADDRESS".
CREATE TABLE flows (
  at INTEGER NOT NULL,
  node_id TEXT NOT NULL,
  flows TEXT NOT NULL,
  UNIQUE (at, node_id)
) STRICT;

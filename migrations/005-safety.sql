-- Each time that a node was seen to be up, or down, when it had not been before. Its first sighting is no change.
CREATE TABLE node_states (
  id INTEGER PRIMARY KEY,
  node_id TEXT NOT NULL,
  at INTEGER NOT NULL,
  ready INTEGER NOT NULL,
  is_change INTEGER NOT NULL
) STRICT;

-- What a plan's moves were worth under the load that followed them, as a share of the objective.
-- paid is NULL for a plan that stopped early, whose prediction was for more moves than were made.
CREATE TABLE outcomes (
  plan_id INTEGER PRIMARY KEY REFERENCES plans (id) ON DELETE CASCADE,
  at INTEGER NOT NULL,
  gain REAL NOT NULL,
  paid INTEGER
) STRICT;

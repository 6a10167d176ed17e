-- AlphaR's latest decision, as JSON. Fixed limits need no row: they are in the services' labels.
CREATE TABLE limit_decision (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  decision TEXT NOT NULL
) STRICT;

-- What happened to limits: changed, undone, reset or applied.
CREATE TABLE limit_events (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at INTEGER NOT NULL,
  kind TEXT NOT NULL,
  message TEXT NOT NULL
) STRICT;

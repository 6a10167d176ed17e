-- What happens in the swarm joins what swarmopt did. A row with a count above 1 stands for a run that ended at `until`.
-- services is a JSON list, of those that an event of a node touched. unattended marks the daemon's and cron's events.
ALTER TABLE events ADD COLUMN count INTEGER NOT NULL DEFAULT 1;
ALTER TABLE events ADD COLUMN until INTEGER;
ALTER TABLE events ADD COLUMN task_id TEXT;
ALTER TABLE events ADD COLUMN services TEXT;
ALTER TABLE events ADD COLUMN unattended INTEGER NOT NULL DEFAULT 0;
CREATE INDEX events_by_time ON events (at);
CREATE INDEX events_by_subject ON events (subject, topic, at);

-- As JSON: how the swarm looked last, and the messages that wait for each webhook.
CREATE TABLE states (
  name TEXT PRIMARY KEY,
  state TEXT NOT NULL
) STRICT;

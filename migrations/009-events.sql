-- Drains, rollbacks and recoveries join the changes of limits.
ALTER TABLE limit_events RENAME TO events;
ALTER TABLE events ADD COLUMN topic TEXT NOT NULL DEFAULT 'limits';
ALTER TABLE events ADD COLUMN subject TEXT;

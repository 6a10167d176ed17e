-- What is left of spans: counts and histograms of calls between named services, and nothing else of them.
-- routes is deflated JSON, a list of [api, from, to, timing]; src/traces/tally.ts describes it.

-- The spans that ended in the `period` milliseconds from `at`. Late spans add rows, so a period may have several.
CREATE TABLE span_tallies (
  at INTEGER NOT NULL,
  period INTEGER NOT NULL,
  routes BLOB NOT NULL
) STRICT;
CREATE INDEX span_tallies_by_time ON span_tallies (at, period);

-- One row for each run of `traces import`. digests is a JSON list of its files' SHA-256, so that none counts twice.
CREATE TABLE trace_imports (
  at INTEGER NOT NULL,
  digests TEXT NOT NULL,
  seconds REAL NOT NULL,
  routes BLOB NOT NULL
) STRICT;

-- The time that each file of an import covers, as JSON; src/traces/recordings.ts describes it.
-- Where it is NULL, only the import's length in `seconds` is known.
ALTER TABLE trace_imports ADD COLUMN recordings TEXT;

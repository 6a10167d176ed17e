-- What a registry last said of a tag. Docker Hub counts each question as a pull, so answers are kept.
CREATE TABLE registry_answers (
  image TEXT PRIMARY KEY,
  at INTEGER NOT NULL,
  answer TEXT NOT NULL
) WITHOUT ROWID;

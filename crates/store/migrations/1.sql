CREATE TABLE journal (id TEXT NOT NULL) STRICT;
INSERT INTO journal VALUES (lower(hex(randomblob(8))));

CREATE TABLE runs (
    id      TEXT PRIMARY KEY,
    plan    TEXT NOT NULL,   -- its path in the repository
    branch  TEXT NOT NULL,
    touched INTEGER NOT NULL -- highest for the run that was last worked on
) STRICT;
CREATE INDEX runs_by_plan ON runs (plan);
CREATE INDEX runs_by_touch ON runs (touched);

CREATE TABLE events (
    run   TEXT NOT NULL REFERENCES runs (id),
    seq   INTEGER NOT NULL,
    entry TEXT NOT NULL, -- JSON
    PRIMARY KEY (run, seq)
) STRICT;

CREATE TABLE reviews (
    plan   TEXT NOT NULL,
    review TEXT NOT NULL -- JSON
) STRICT;
CREATE INDEX reviews_by_plan ON reviews (plan);

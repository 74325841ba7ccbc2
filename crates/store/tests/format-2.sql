BEGIN TRANSACTION;
CREATE TABLE events (
    run   TEXT NOT NULL REFERENCES runs (id),
    seq   INTEGER NOT NULL,
    entry TEXT NOT NULL, -- JSON
    PRIMARY KEY (run, seq)
) STRICT;
CREATE TABLE journal (id TEXT NOT NULL) STRICT;
INSERT INTO "journal" VALUES('c487f61ac248ec40');
CREATE TABLE moves (
    backlog TEXT NOT NULL, -- its path in the repository
    item    TEXT NOT NULL,
    move    TEXT NOT NULL  -- JSON
) STRICT;
INSERT INTO "moves" VALUES('docs/BACKLOG.md','BACKLOG-001','{"from":null,"to":"INTAKE","by":"test","why":"added","at":"2026-12-25T15:46:32.638194688Z"}');
INSERT INTO "moves" VALUES('docs/BACKLOG.md','BACKLOG-001','{"from":"INTAKE","to":"BLOCKED","by":"test","why":"No key","at":"2026-12-25T15:46:32.674872383Z"}');
CREATE TABLE records (path TEXT PRIMARY KEY) STRICT;
INSERT INTO "records" VALUES('docs/BACKLOG.md');
CREATE TABLE reviews (
    plan   TEXT NOT NULL,
    review TEXT NOT NULL -- JSON
) STRICT;
CREATE TABLE runs (
    id      TEXT PRIMARY KEY,
    plan    TEXT NOT NULL,   -- its path in the repository
    branch  TEXT NOT NULL,
    touched INTEGER NOT NULL -- highest for the run that was last worked on
) STRICT;
CREATE INDEX runs_by_plan ON runs (plan);
CREATE INDEX runs_by_touch ON runs (touched);
CREATE INDEX reviews_by_plan ON reviews (plan);
CREATE INDEX moves_by_item ON moves (backlog, item);
CREATE TABLE calls (at INTEGER NOT NULL, call TEXT NOT NULL) STRICT;
CREATE INDEX calls_by_time ON calls (at);
INSERT INTO "calls" VALUES(1798210800,'{"agent":"claude","role":"planner","millis":900,"usage":{"input_tokens":100,"output_tokens":20,"micro_usd":700,"unpriced_calls":0}}');
COMMIT;
PRAGMA user_version = 2;

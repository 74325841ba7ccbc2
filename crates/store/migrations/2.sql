CREATE TABLE moves (
    backlog TEXT NOT NULL, -- its path in the repository
    item    TEXT NOT NULL,
    move    TEXT NOT NULL  -- JSON
) STRICT;
CREATE INDEX moves_by_item ON moves (backlog, item);

-- Every call of an agent, in a run or not, for the day's budget.
CREATE TABLE calls (
    at   INTEGER NOT NULL, -- seconds since 1970
    call TEXT NOT NULL     -- JSON
) STRICT;
CREATE INDEX calls_by_time ON calls (at);

-- The files that planproof has written in the checkout, which `land` commits.
CREATE TABLE records (path TEXT PRIMARY KEY) STRICT;

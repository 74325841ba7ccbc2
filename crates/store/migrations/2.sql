CREATE TABLE moves (
    backlog TEXT NOT NULL, -- its path in the repository
    item    TEXT NOT NULL,
    move    TEXT NOT NULL  -- JSON
) STRICT;
CREATE INDEX moves_by_item ON moves (backlog, item);

-- The files that planproof has written in the checkout, which `land` commits.
CREATE TABLE records (path TEXT PRIMARY KEY) STRICT;

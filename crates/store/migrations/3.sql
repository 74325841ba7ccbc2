-- Each work tree of the repository has its own plans. It is named as git names it, and the main one is ''.
-- A row from before has NULL, and counts for every work tree.
ALTER TABLE runs ADD COLUMN work_tree TEXT;
ALTER TABLE reviews ADD COLUMN work_tree TEXT;

ALTER TABLE records RENAME TO old_records;
CREATE TABLE records (path TEXT NOT NULL, work_tree TEXT, UNIQUE (path, work_tree)) STRICT;
INSERT INTO records SELECT path, NULL FROM old_records;
DROP TABLE old_records;

-- The numbers that backlog ids have had. The file alone cannot tell, since git can restore an older one.
CREATE TABLE item_numbers (
    backlog TEXT NOT NULL,
    number  INTEGER NOT NULL,
    key     TEXT, -- of an item that was written by hand, until its id is in the file
    PRIMARY KEY (backlog, number)
) STRICT;
CREATE INDEX item_numbers_by_key ON item_numbers (backlog, key);
INSERT INTO item_numbers
SELECT backlog, max(CAST(substr(item, 9) AS INTEGER)), NULL FROM moves WHERE item GLOB 'BACKLOG-[0-9]*' GROUP BY backlog;

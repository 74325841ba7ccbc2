-- Events may now hold follow-ups, merges, final reviews and independent tests, which an older planproof cannot read.

-- These let the inbox find its runs without reading the others.
ALTER TABLE runs ADD COLUMN updated INTEGER NOT NULL DEFAULT 0;    -- of its last event, in seconds since 1970
ALTER TABLE runs ADD COLUMN is_settled INTEGER NOT NULL DEFAULT 0; -- it has ended, or its target branch contains it
UPDATE runs SET (updated, is_settled) = (
    SELECT coalesce(max(unixepoch(entry ->> 'at')), 0), coalesce(max(entry ->> 'event' = 'ended'), 0)
    FROM events WHERE run = runs.id AND json_valid(entry)
);
CREATE INDEX runs_by_update ON runs (updated);
CREATE INDEX runs_by_settlement ON runs (is_settled);

-- The results of planning, research, revisions and a cycle's stages.
CREATE TABLE stage_results (
    subject   TEXT NOT NULL,    -- a plan's path in the repository, or the name of a cycle's stage
    is_open   INTEGER NOT NULL, -- a failure that nothing has followed
    result    TEXT NOT NULL,    -- JSON
    work_tree TEXT
) STRICT;
CREATE INDEX stage_results_by_subject ON stage_results (subject);
CREATE INDEX stage_results_by_openness ON stage_results (is_open);

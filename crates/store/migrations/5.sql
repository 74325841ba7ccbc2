-- No table changes. Events may now hold follow-ups, merges, final reviews and independent tests, which an older planproof cannot read.
SELECT 1;

-- No table changes. Events may now hold stacked slices and disputes, which an older planproof would misread.
SELECT 1;

-- The record of what was forgotten.

CREATE TABLE forgettings (
    id        {serial},
    selection TEXT NOT NULL,
    reason    TEXT NOT NULL,
    started   BIGINT NOT NULL,
    finished  BIGINT NOT NULL DEFAULT 0,
    documents BIGINT NOT NULL,
    captures  BIGINT NOT NULL
);

CREATE TABLE erasures (
    warc_file   TEXT NOT NULL,
    warc_offset BIGINT NOT NULL,
    size        BIGINT NOT NULL,
    PRIMARY KEY (warc_file, warc_offset)
) {clustered};

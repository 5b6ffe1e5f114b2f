-- What keeps the catalog and the store in agreement, and what expire needs.

CREATE TABLE commit_marks (
    writer     TEXT PRIMARY KEY,
    generation BIGINT NOT NULL,
    position   BIGINT NOT NULL
) {clustered};

CREATE TABLE upkeep_locks (
    name      TEXT PRIMARY KEY,
    exclusive BIGINT NOT NULL,
    expires   BIGINT NOT NULL
) {clustered};

CREATE TABLE expiring (
    capture BIGINT PRIMARY KEY
) {clustered};

CREATE TABLE warc_files (
    name    TEXT PRIMARY KEY,
    expired BIGINT NOT NULL,
    retired BIGINT NOT NULL
) {clustered};

ALTER TABLE captures ADD COLUMN expired_visits BIGINT NOT NULL DEFAULT 0;
ALTER TABLE captures ADD COLUMN body_expired BIGINT NOT NULL DEFAULT 0;
ALTER TABLE watch_events ADD COLUMN created BIGINT NOT NULL DEFAULT 0;

CREATE TABLE derived_data (
    name TEXT NOT NULL PRIMARY KEY,
    data {bytes}
);

-- What each listing names, and the named sources.

INSERT INTO counters VALUES ('stamp', 0);

ALTER TABLE jobs ADD COLUMN stamp BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN settler BIGINT NOT NULL DEFAULT 0;
CREATE INDEX jobs_unstamped ON jobs (id) WHERE stamp = 0;

CREATE TABLE entries (
    owner   BIGINT NOT NULL,
    listing BIGINT NOT NULL,
    hash    BIGINT NOT NULL,
    host    BIGINT NOT NULL,
    name    TEXT NOT NULL,
    kind    BIGINT NOT NULL,
    seen    BIGINT NOT NULL,
    state   BIGINT NOT NULL,
    PRIMARY KEY (owner, listing, hash)
) {clustered};
CREATE INDEX entries_by_name ON entries (hash, owner);

CREATE TABLE sources (
    id         {serial},
    name       TEXT NOT NULL UNIQUE,
    definition TEXT NOT NULL,
    access     TEXT NOT NULL,
    from_file  BIGINT NOT NULL,
    edited     BIGINT NOT NULL,
    state      TEXT NOT NULL,
    health     TEXT NOT NULL,
    due        BIGINT NOT NULL,
    checked    BIGINT NOT NULL,
    changed    BIGINT NOT NULL,
    last_run   BIGINT NOT NULL,
    held_since BIGINT NOT NULL DEFAULT 0,
    revision   BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX sources_due ON sources (due) WHERE due > 0;

CREATE TABLE source_runs (
    job      BIGINT PRIMARY KEY,
    source   BIGINT NOT NULL,
    limits   TEXT NOT NULL,
    verdict  TEXT NOT NULL,
    findings TEXT NOT NULL,
    report   TEXT NOT NULL,
    ended    BIGINT NOT NULL
);
CREATE INDEX source_runs_by_source ON source_runs (source, job);
CREATE INDEX source_runs_open ON source_runs (job) WHERE ended = 0;

CREATE TABLE memberships (
    source      BIGINT NOT NULL,
    hash        BIGINT NOT NULL,
    left_at     BIGINT NOT NULL,
    joined_at   BIGINT NOT NULL,
    host        BIGINT NOT NULL,
    name        TEXT NOT NULL,
    empty_runs  BIGINT NOT NULL DEFAULT 0,
    last_empty  BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (source, hash, left_at)
) {clustered};

CREATE TABLE watch_answers (
    watch     BIGINT PRIMARY KEY,
    revision  TEXT NOT NULL,
    evaluated BIGINT NOT NULL,
    answer    {bytes}
);

-- Standing queries. docs/formats/watches.md describes each table.

INSERT INTO counters VALUES ('watch', 0);

CREATE TABLE watches (
    id      BIGINT PRIMARY KEY,
    name    TEXT NOT NULL,
    graph   TEXT NOT NULL,
    spec    TEXT NOT NULL,
    access  TEXT NOT NULL,
    created BIGINT NOT NULL,
    removed BIGINT NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX watches_by_name ON watches (name) WHERE removed = 0;
CREATE INDEX watches_by_graph ON watches (graph);

CREATE TABLE watch_progress (
    watch          BIGINT PRIMARY KEY,
    generation     BIGINT NOT NULL,
    position       BIGINT NOT NULL,
    phase          BIGINT NOT NULL,
    as_of          BIGINT NOT NULL,
    closed         BIGINT NOT NULL DEFAULT 0,
    due            BIGINT NOT NULL DEFAULT 0,
    events         BIGINT NOT NULL DEFAULT 0,
    late           BIGINT NOT NULL DEFAULT 0,
    fault          TEXT NOT NULL DEFAULT '',
    delivered      BIGINT NOT NULL DEFAULT 0,
    delivery_fault TEXT NOT NULL DEFAULT ''
) {clustered};

CREATE TABLE watch_events (
    watch BIGINT NOT NULL,
    id    BIGINT NOT NULL,
    body  TEXT NOT NULL,
    PRIMARY KEY (watch, id)
);

CREATE TABLE watch_windows (
    watch    BIGINT NOT NULL,
    end_time BIGINT NOT NULL,
    opened   BIGINT NOT NULL,
    fired    BIGINT NOT NULL,
    waiting  BIGINT NOT NULL,
    PRIMARY KEY (watch, end_time)
) {clustered};
CREATE INDEX watch_windows_waiting ON watch_windows (watch, end_time) WHERE waiting = 1;

CREATE TABLE derivations (
    capture    BIGINT PRIMARY KEY,
    watch      BIGINT NOT NULL,
    position   BIGINT NOT NULL,
    event_time BIGINT NOT NULL,
    written    BIGINT NOT NULL DEFAULT 0
) {clustered};
CREATE INDEX derivations_by_watch ON derivations (watch, position);
CREATE INDEX derivations_by_commit ON derivations (written);

CREATE TABLE source_marks (
    name      TEXT PRIMARY KEY,
    watermark BIGINT NOT NULL,
    expires   BIGINT NOT NULL
);

CREATE TABLE fetch_marks (
    worker BIGINT PRIMARY KEY,
    oldest BIGINT NOT NULL
);

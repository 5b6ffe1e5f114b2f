-- The processes of a cluster, and what is wanted of them.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE members (
    name    TEXT PRIMARY KEY,
    role    TEXT NOT NULL,
    machine TEXT NOT NULL,
    pid     BIGINT NOT NULL,
    address TEXT NOT NULL,
    version TEXT NOT NULL,
    labels  TEXT NOT NULL,
    state   TEXT NOT NULL,
    worker  BIGINT NOT NULL,
    started BIGINT NOT NULL,
    seen    BIGINT NOT NULL
);

CREATE TABLE crawlers (
    name        TEXT PRIMARY KEY,
    min_workers BIGINT NOT NULL,
    max_workers BIGINT NOT NULL,
    connections BIGINT NOT NULL,
    wanted      BIGINT NOT NULL,
    upgraded    BIGINT NOT NULL,
    replacing   BIGINT NOT NULL
);

CREATE TABLE upgrades (
    id      {serial},
    at_once BIGINT NOT NULL,
    started BIGINT NOT NULL,
    failure TEXT NOT NULL
);

CREATE TABLE worker_labels (
    worker BIGINT NOT NULL,
    label  TEXT NOT NULL,
    PRIMARY KEY (worker, label)
) {clustered};

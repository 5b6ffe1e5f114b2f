-- docs/formats/catalog.md describes each table. Times are microseconds since
-- 1970, and 0 means none. The words in braces are the only ones that differ
-- between SQLite and Postgres.

CREATE TABLE jobs (
    id         {serial},
    spec       TEXT NOT NULL,
    access     TEXT NOT NULL,
    spec_key   TEXT NOT NULL,
    series     TEXT NOT NULL,
    state      TEXT NOT NULL,
    reason     TEXT NOT NULL DEFAULT '',
    round      BIGINT NOT NULL DEFAULT 0,
    created    BIGINT NOT NULL,
    since      BIGINT NOT NULL DEFAULT 0,
    next_round BIGINT NOT NULL DEFAULT 0,
    finished   BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_by_series ON jobs (series);

CREATE TABLE scopes (
    job  BIGINT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (job, name)
) {clustered};

CREATE TABLE tallies (
    job   BIGINT NOT NULL,
    host  BIGINT NOT NULL,
    name  TEXT NOT NULL,
    value BIGINT NOT NULL,
    PRIMARY KEY (job, host, name)
) {clustered};

CREATE TABLE workers (
    id   BIGINT PRIMARY KEY,
    seen BIGINT NOT NULL
);

CREATE TABLE hosts (
    id      BIGINT PRIMARY KEY,
    name    TEXT NOT NULL,
    domain  TEXT NOT NULL,
    owner   BIGINT NOT NULL DEFAULT 0,
    manners TEXT NOT NULL DEFAULT ''
) {clustered};
CREATE INDEX hosts_by_domain ON hosts (domain);

CREATE TABLE robots (
    origin  TEXT PRIMARY KEY,
    fetched BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    body    {bytes}
);

CREATE TABLE queues (
    host     BIGINT NOT NULL,
    job      BIGINT NOT NULL,
    due      BIGINT,
    priority BIGINT NOT NULL,
    PRIMARY KEY (host, job)
) {clustered};
CREATE INDEX queues_waiting ON queues (job, priority DESC, due) WHERE due IS NOT NULL;

CREATE TABLE predicates (
    id  BIGINT PRIMARY KEY,
    iri TEXT NOT NULL
) {clustered};

CREATE TABLE urls (
    id        {serial},
    job       BIGINT NOT NULL,
    host      BIGINT NOT NULL,
    hash      BIGINT NOT NULL,
    url       TEXT NOT NULL,
    depth     BIGINT NOT NULL,
    hops      BIGINT NOT NULL,
    priority  BIGINT NOT NULL,
    flags     BIGINT NOT NULL,
    via       BIGINT NOT NULL,
    relation  BIGINT NOT NULL,
    predicate BIGINT NOT NULL,
    hint      BIGINT NOT NULL,
    listed    BIGINT NOT NULL,
    state     BIGINT NOT NULL,
    outcome   TEXT NOT NULL,
    reason    TEXT NOT NULL,
    due       BIGINT NOT NULL DEFAULT 0,
    attempts  BIGINT NOT NULL DEFAULT 0,
    status    BIGINT NOT NULL DEFAULT 0,
    capture   BIGINT NOT NULL DEFAULT 0,
    target    TEXT NOT NULL DEFAULT '',
    visited   BIGINT NOT NULL DEFAULT 0,
    calm      BIGINT NOT NULL DEFAULT 0,
    rest      BIGINT NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX urls_seen ON urls (job, host, hash);
CREATE INDEX urls_queued ON urls (job, host, priority DESC, id) WHERE state = 0;
CREATE INDEX urls_by_job ON urls (job, id);

CREATE TABLE counters (
    name  TEXT PRIMARY KEY,
    value BIGINT NOT NULL
);
INSERT INTO counters VALUES ('capture', 0), ('worker', 0);

CREATE TABLE captures (
    id          {serial},
    kind        TEXT NOT NULL,
    document    TEXT NOT NULL,
    hash        BIGINT NOT NULL,
    job         BIGINT NOT NULL,
    url         BIGINT NOT NULL,
    status      BIGINT NOT NULL,
    media_type  TEXT NOT NULL,
    size        BIGINT NOT NULL,
    digest      {bytes},
    warc_file   TEXT NOT NULL,
    warc_offset BIGINT NOT NULL,
    original    BIGINT NOT NULL,
    note        TEXT NOT NULL,
    event_time  BIGINT NOT NULL,
    ingested    BIGINT NOT NULL
);
CREATE INDEX captures_by_document ON captures (hash, event_time);

CREATE TABLE pending (
    capture  {serial},
    job      BIGINT NOT NULL,
    owner    BIGINT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE readings (
    capture   BIGINT NOT NULL,
    run       BIGINT NOT NULL,
    outcome   TEXT NOT NULL,
    reason    TEXT NOT NULL,
    syntax    TEXT NOT NULL,
    content   {bytes},
    quads     BIGINT NOT NULL,
    rejected  BIGINT NOT NULL,
    repaired  BIGINT NOT NULL,
    decisions TEXT NOT NULL,
    processed BIGINT NOT NULL,
    committed BIGINT NOT NULL,
    PRIMARY KEY (capture, run)
) {clustered};

CREATE TABLE problems (
    capture BIGINT NOT NULL,
    run     BIGINT NOT NULL,
    seq     BIGINT NOT NULL,
    member  TEXT NOT NULL,
    line    BIGINT NOT NULL,
    col     BIGINT NOT NULL,
    repair  TEXT NOT NULL,
    reason  TEXT NOT NULL,
    PRIMARY KEY (capture, run, seq)
) {clustered};

CREATE TABLE documents (
    host     BIGINT NOT NULL,
    hash     BIGINT NOT NULL,
    checked  BIGINT NOT NULL,
    standing {bytes},
    capture  BIGINT NOT NULL,
    digest   {bytes},
    etag     TEXT NOT NULL,
    modified TEXT NOT NULL,
    accept   BIGINT NOT NULL,
    method   BIGINT NOT NULL,
    leads    BIGINT NOT NULL,
    rejected BIGINT NOT NULL,
    PRIMARY KEY (host, hash)
) {clustered};

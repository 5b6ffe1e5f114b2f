-- What lets the workers of a cluster write side by side.

{postgres} SELECT setval('captures_id_seq', value) FROM counters WHERE name = 'capture' AND value > 0;

CREATE TABLE counts (
    job            BIGINT NOT NULL,
    host           BIGINT NOT NULL,
    worker         BIGINT NOT NULL,
    n_stored       BIGINT NOT NULL DEFAULT 0,
    n_unchanged    BIGINT NOT NULL DEFAULT 0,
    n_redirect     BIGINT NOT NULL DEFAULT 0,
    n_sitemap      BIGINT NOT NULL DEFAULT 0,
    n_not_rdf      BIGINT NOT NULL DEFAULT 0,
    n_filtered     BIGINT NOT NULL DEFAULT 0,
    n_held         BIGINT NOT NULL DEFAULT 0,
    n_robots       BIGINT NOT NULL DEFAULT 0,
    n_gone         BIGINT NOT NULL DEFAULT 0,
    n_failed       BIGINT NOT NULL DEFAULT 0,
    n_out_of_scope BIGINT NOT NULL DEFAULT 0,
    n_skipped      BIGINT NOT NULL DEFAULT 0,
    n_over_budget  BIGINT NOT NULL DEFAULT 0,
    n_cancelled    BIGINT NOT NULL DEFAULT 0,
    n_queued       BIGINT NOT NULL DEFAULT 0,
    sum_fetched    BIGINT NOT NULL DEFAULT 0,
    sum_pages      BIGINT NOT NULL DEFAULT 0,
    sum_bytes      BIGINT NOT NULL DEFAULT 0,
    sum_millis     BIGINT NOT NULL DEFAULT 0,
    sum_documents  BIGINT NOT NULL DEFAULT 0,
    sum_changed    BIGINT NOT NULL DEFAULT 0,
    sum_removed    BIGINT NOT NULL DEFAULT 0,
    sum_quads      BIGINT NOT NULL DEFAULT 0,
    sum_untidy     BIGINT NOT NULL DEFAULT 0,
    sum_rejected   BIGINT NOT NULL DEFAULT 0,
    sum_seeds      BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (job, host, worker)
) {clustered};
{postgres} ALTER TABLE counts SET (fillfactor = 50);

INSERT INTO counts SELECT job, host, 0,
    SUM(CASE name WHEN 'stored' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'unchanged' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'redirect' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'sitemap' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'not-rdf' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'filtered' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'held' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'robots' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'gone' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'failed' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'out-of-scope' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'skipped' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'over-budget' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'cancelled' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'queued' THEN value ELSE 0 END),
    SUM(CASE name WHEN '+fetched' THEN value ELSE 0 END),
    SUM(CASE name WHEN '+pages' THEN value ELSE 0 END),
    SUM(CASE name WHEN '+bytes' THEN value ELSE 0 END),
    SUM(CASE name WHEN '+millis' THEN value ELSE 0 END),
    SUM(CASE name WHEN '+documents' THEN value ELSE 0 END),
    SUM(CASE name WHEN '+changed' THEN value ELSE 0 END),
    SUM(CASE name WHEN '+removed' THEN value ELSE 0 END),
    SUM(CASE name WHEN '+quads' THEN value ELSE 0 END),
    SUM(CASE name WHEN '+untidy' THEN value ELSE 0 END),
    SUM(CASE name WHEN '+rejected' THEN value ELSE 0 END),
    SUM(CASE name WHEN 'seeds' THEN value ELSE 0 END)
FROM tallies WHERE name <> '+granted' GROUP BY job, host;

CREATE TABLE page_budgets (
    job    BIGINT NOT NULL,
    domain BIGINT NOT NULL,
    drawn  BIGINT NOT NULL,
    PRIMARY KEY (job, domain)
) {clustered};

INSERT INTO page_budgets SELECT job, host, value FROM tallies WHERE name = '+granted';

DROP TABLE tallies;

CREATE TABLE page_holders (
    job    BIGINT NOT NULL,
    worker BIGINT NOT NULL,
    PRIMARY KEY (job, worker)
) {clustered};

CREATE TABLE inbox (
    id     {serial},
    worker BIGINT NOT NULL,
    job    BIGINT NOT NULL,
    links  {bytes} NOT NULL
);
CREATE INDEX inbox_by_worker ON inbox (worker, id);
{postgres} ALTER TABLE inbox ALTER COLUMN links SET STORAGE EXTERNAL;

-- While the table is small, Postgres would as soon look a URL up in this index as in urls_seen, and
-- would keep that plan. The condition leaves the index to the statements that repeat it.
{postgres} DROP INDEX urls_by_job;
{postgres} CREATE INDEX urls_by_job ON urls (job, id) WHERE id > 0;

ALTER TABLE documents ADD COLUMN lastmod BIGINT NOT NULL DEFAULT 0;

ALTER TABLE documents ADD COLUMN immutable BIGINT NOT NULL DEFAULT 0;

CREATE TABLE harvests (
    series  TEXT NOT NULL,
    service BIGINT NOT NULL,
    job     BIGINT NOT NULL,
    state   {bytes},
    PRIMARY KEY (series, service, job)
);

-- How long a job's round has run, without its pauses. Of earlier jobs only the last stretch is known.
ALTER TABLE jobs ADD COLUMN worked BIGINT NOT NULL DEFAULT 0;

UPDATE jobs SET worked = finished - since WHERE since > 0 AND finished > since;

ALTER TABLE documents ADD COLUMN lastmod BIGINT NOT NULL DEFAULT 0;

ALTER TABLE documents ADD COLUMN immutable BIGINT NOT NULL DEFAULT 0;

CREATE TABLE harvests (
    series  TEXT NOT NULL,
    service BIGINT NOT NULL,
    job     BIGINT NOT NULL,
    state   {bytes},
    PRIMARY KEY (series, service, job)
);

-- Recipes, replays, and what models have said.

CREATE TABLE recipes (
    id      {serial},
    hash    BIGINT NOT NULL,
    source  TEXT NOT NULL,
    created BIGINT NOT NULL
);
CREATE INDEX recipes_by_hash ON recipes (hash);

CREATE TABLE model_replies (
    document BIGINT NOT NULL,
    model    TEXT NOT NULL,
    request  {bytes} NOT NULL,
    reply    {bytes} NOT NULL,
    PRIMARY KEY (document, model, request)
);

ALTER TABLE jobs ADD COLUMN recipe BIGINT NOT NULL DEFAULT 0;
ALTER TABLE pending ADD COLUMN recipe BIGINT NOT NULL DEFAULT 0;
ALTER TABLE readings ADD COLUMN recipe BIGINT NOT NULL DEFAULT 0;

INSERT INTO counters VALUES ('run', 0);

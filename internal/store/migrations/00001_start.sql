-- +goose Up
-- Times are Unix milliseconds. JSON columns hold the Go type of the same name in this package.

CREATE TABLE events (
    seq     INTEGER PRIMARY KEY,
    time    INTEGER NOT NULL,
    feature TEXT NOT NULL,
    run     TEXT NOT NULL,
    story   TEXT NOT NULL,
    kind    TEXT NOT NULL,
    level   TEXT NOT NULL,
    message TEXT NOT NULL,
    began   INTEGER NOT NULL, -- 0 unless the event ends something that took time
    ref     TEXT NOT NULL,
    log     TEXT NOT NULL,
    record  BLOB
);
CREATE INDEX events_by_feature ON events (feature, seq);
CREATE INDEX events_by_story ON events (feature, story, seq);

CREATE TABLE runs (
    id      TEXT PRIMARY KEY,
    feature TEXT NOT NULL,
    started INTEGER NOT NULL,
    run     BLOB NOT NULL
);
CREATE INDEX runs_by_feature ON runs (feature, started);

CREATE TABLE stories (
    feature TEXT NOT NULL,
    id      TEXT NOT NULL,
    story   BLOB NOT NULL,
    UNIQUE (feature, id)
);

CREATE TABLE calls (
    id      TEXT PRIMARY KEY,
    feature TEXT NOT NULL,
    run     TEXT NOT NULL,
    story   TEXT NOT NULL,
    role    TEXT NOT NULL,
    agent   TEXT NOT NULL,
    tier    TEXT NOT NULL,
    model   TEXT NOT NULL,
    log     TEXT NOT NULL,
    cap     REAL NOT NULL,
    cost    REAL NOT NULL,
    tokens  BLOB NOT NULL,
    started INTEGER NOT NULL,
    ended   INTEGER NOT NULL,
    outcome TEXT NOT NULL, -- empty while the call is under way
    request BLOB           -- kept only for that long, to pick the call up after a crash
);
CREATE INDEX calls_by_feature ON calls (feature, story);

CREATE TABLE questions (
    id       TEXT PRIMARY KEY,
    feature  TEXT NOT NULL,
    key      TEXT NOT NULL,
    phase    TEXT NOT NULL,
    settled  INTEGER NOT NULL, -- 1 once no channel has anything left to send or show
    question BLOB NOT NULL,
    diff     TEXT NOT NULL     -- apart from the question, since most readers have no use for it
);
CREATE INDEX questions_by_key ON questions (feature, key);
CREATE INDEX questions_unsettled ON questions (feature) WHERE NOT settled;

-- Small facts that outlive a run, such as the result of a check or where a feature's branch began.
CREATE TABLE facts (
    scope TEXT NOT NULL,
    key   TEXT NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (scope, key)
);

-- SQLite zeroes freed pages, but can leave old copies of small rows in pages that it rearranges.
-- Each `padding` column pushes what follows it into overflow pages, which are never rearranged.

CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE hashing_keys (id INTEGER PRIMARY KEY, wrapped BLOB NOT NULL);

CREATE TABLE people (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name_tag BLOB NOT NULL,
    card_tag BLOB,
    padding BLOB NOT NULL,
    record TEXT NOT NULL,
    mac BLOB NOT NULL
);
CREATE INDEX people_by_name ON people (name_tag);
CREATE INDEX people_by_card ON people (card_tag);

CREATE TABLE credentials (
    id INTEGER PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    record TEXT NOT NULL,
    padding BLOB NOT NULL,
    mac BLOB NOT NULL,
    digests BLOB NOT NULL
);
CREATE INDEX credentials_by_person ON credentials (person_id);

CREATE TABLE shares (
    credential_id INTEGER PRIMARY KEY REFERENCES credentials (id) ON DELETE CASCADE,
    padding BLOB NOT NULL,
    mac BLOB NOT NULL,
    shares BLOB NOT NULL
);

CREATE TABLE revocations (
    person_id TEXT PRIMARY KEY,
    sequence INTEGER NOT NULL,
    time TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE index_pages (id INTEGER PRIMARY KEY, slots BLOB NOT NULL);

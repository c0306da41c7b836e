-- SQLite zeroes freed pages, but can leave old copies of small rows in pages that it rearranges.
-- Each `padding` column pushes what follows it into overflow pages, which are never rearranged.

CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE hashing_keys (id INTEGER PRIMARY KEY, wrapped BLOB NOT NULL);

CREATE TABLE people (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    sequence INTEGER NOT NULL,
    name_tag BLOB NOT NULL,
    card_tag BLOB,
    employee_tag BLOB,
    padding BLOB NOT NULL,
    record TEXT NOT NULL,
    mac BLOB NOT NULL
);
CREATE INDEX people_by_name ON people (name_tag);
CREATE INDEX people_by_sequence ON people (sequence);
CREATE INDEX people_by_card ON people (card_tag);
CREATE INDEX people_by_employee ON people (employee_tag);

-- An index of the badges in people's records.
CREATE TABLE badge_tags (
    person_id TEXT NOT NULL,
    tag BLOB NOT NULL,
    PRIMARY KEY (person_id, tag)
) WITHOUT ROWID;
CREATE INDEX people_by_badge ON badge_tags (tag);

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
    subject TEXT NOT NULL,
    credential INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    record BLOB NOT NULL,
    signature BLOB NOT NULL,
    UNIQUE (subject, credential)
);
CREATE INDEX revocations_by_sequence ON revocations (sequence);

CREATE TABLE deliveries (
    person_id TEXT NOT NULL,
    gate TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    PRIMARY KEY (person_id, gate)
) WITHOUT ROWID;

CREATE TABLE documents (name TEXT NOT NULL UNIQUE, record TEXT NOT NULL, mac BLOB NOT NULL);

CREATE TABLE index_pages (id INTEGER PRIMARY KEY, slots BLOB NOT NULL);

-- SQLite zeroes freed pages, but can leave old copies of small rows in pages that it rearranges.
-- Each `padding` column pushes what follows it into overflow pages, which are never rearranged.
-- Each `record` is JSON, and `derive` is keyed by the site key.

-- The last sequence number (twice, in case a bit flips), person number and credential ID; whether
-- this is a paired gate; the index's size; and counts of credentials by encoder, scheme and key.
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;

-- 32 random bytes under XChaCha20-Poly1305, nonce first, with the key derive("hushgate key wrap")
-- and the associated data "hashing key <id>".
CREATE TABLE hashing_keys (id INTEGER PRIMARY KEY, wrapped BLOB NOT NULL);

-- `record` is a Person of records/people.py, and `mac` is derive("hushgate person", record).
-- A tag is 2 bytes of derive("hushgate tag", the folded name, the card or the folded employee ID).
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

-- An index of the badges in people's records, by the first 4 bytes of each badge's tag.
CREATE TABLE badge_tags (
    person_id TEXT NOT NULL,
    tag BLOB NOT NULL,
    PRIMARY KEY (person_id, tag)
) WITHOUT ROWID;
CREATE INDEX people_by_badge ON badge_tags (tag);

-- `digests` is two ascending runs of little-endian integers, and the record's `indexed` is the
-- length of the first. `mac` is derive("hushgate credential", record, digests).
CREATE TABLE credentials (
    id INTEGER PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    record TEXT NOT NULL,
    padding BLOB NOT NULL,
    mac BLOB NOT NULL,
    digests BLOB NOT NULL
);
CREATE INDEX credentials_by_person ON credentials (person_id);

-- For remote login. `mac` is derive("hushgate shares", the credential's record, shares).
CREATE TABLE shares (
    credential_id INTEGER PRIMARY KEY REFERENCES credentials (id) ON DELETE CASCADE,
    padding BLOB NOT NULL,
    mac BLOB NOT NULL,
    shares BLOB NOT NULL
);

-- Kept for good. `credential` is its ID, or minus a badge's number. The kiosk signs `record`, with
-- the label "hushgate revocation".
CREATE TABLE revocations (
    subject TEXT NOT NULL,
    credential INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    record BLOB NOT NULL,
    signature BLOB NOT NULL,
    UNIQUE (subject, credential)
);
CREATE INDEX revocations_by_sequence ON revocations (sequence);

-- The update that took a person to a gate, or 0 once they are withdrawn.
CREATE TABLE deliveries (
    person_id TEXT NOT NULL,
    gate TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    PRIMARY KEY (person_id, gate)
) WITHOUT ROWID;

-- Everything else, by name: pairings, lockdowns, operators, tokens and events that await the log.
-- `mac` is derive("hushgate document", name, record).
CREATE TABLE documents (name TEXT NOT NULL UNIQUE, record TEXT NOT NULL, mac BLOB NOT NULL);

-- index.py gives the layout.
CREATE TABLE index_pages (id INTEGER PRIMARY KEY, slots BLOB NOT NULL);

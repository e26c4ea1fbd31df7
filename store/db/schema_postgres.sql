-- The tables and functions that PostgreSQL needs in addition to schema.sql.

-- A process that holds locks renews its lease, and keeps an advisory lock on its number.
CREATE TABLE leases (holder bigint PRIMARY KEY, renewed timestamptz NOT NULL);
CREATE TABLE locks (
    key TEXT PRIMARY KEY, holder bigint NOT NULL REFERENCES leases ON DELETE CASCADE);
CREATE INDEX locks_by_holder ON locks (holder);

-- A lease ends when its connection closes, or 10 s after its last renewal. After PostgreSQL
-- restarts, each process has 10 s to reconnect.
CREATE FUNCTION lease_lives(bigint) RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (SELECT 1 FROM leases WHERE CASE
        WHEN holder <> $1 THEN false
        WHEN renewed < pg_postmaster_start_time()
            THEN now() < pg_postmaster_start_time() + interval '10 s'
        WHEN now() > renewed + interval '10 s' THEN false
        ELSE NOT pg_try_advisory_xact_lock_shared($1) END)
$$;

-- Counts the garbage collections that deleted blobs. Each one invalidates every machine's stat
-- caches.
CREATE TABLE sweeps (n bigint NOT NULL);
INSERT INTO sweeps VALUES (0);

-- Full-text search. As on SQLite, punctuation separates words, accents are ignored, and there are
-- no stop words.
CREATE TEXT SEARCH DICTIONARY stems (TEMPLATE = snowball, LANGUAGE = english);
CREATE TEXT SEARCH CONFIGURATION stems (COPY = english);
ALTER TEXT SEARCH CONFIGURATION stems ALTER MAPPING REPLACE english_stem WITH stems;
CREATE FUNCTION words_of(text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT regexp_replace(
        regexp_replace(normalize($1, NFD) COLLATE "C", '[\u0300-\u036f]', '', 'g'),
        '[!-/:-@[-`{-~]', ' ', 'g')
$$;
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    seq bigint NOT NULL, text text, words tsvector, UNIQUE (job, seq));
CREATE INDEX passages_by_word ON passages USING gin (words)

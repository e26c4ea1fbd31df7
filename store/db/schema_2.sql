-- A scope names the project that a job worked on. A memory with the scope '' applies to every
-- project.
ALTER TABLE jobs ADD COLUMN scope TEXT;
ALTER TABLE memory_versions ADD COLUMN scope TEXT NOT NULL DEFAULT '';
ALTER TABLE proposals ADD COLUMN scope TEXT;

-- Schema 1 has only the name that a job used for its project. The next job that uses the same name
-- moves these rows to its real scope.
UPDATE jobs SET scope = (
    SELECT coalesce(
        'earlier: ' || (fields ->> 'project') || CASE WHEN fields ->> 'uploaded' IS NULL THEN ''
            ELSE ' (uploaded by ' || jobs.owner || ')' END,
        'agent ' || (fields ->> 'agent'))
    FROM (SELECT json(replace(jobs.summary, '\u0000', '\u0020')) AS fields) AS parsed);
UPDATE memory_versions
    SET scope = coalesce((SELECT scope FROM jobs WHERE key = memory_versions.job), 'unknown')
    WHERE job IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM proposals p WHERE p.state = 'accepted' AND p.job = memory_versions.job
        AND p.path = memory_versions.path AND p.hash = memory_versions.hash);
CREATE INDEX jobs_by_scope ON jobs (scope);
CREATE INDEX memory_versions_by_scope ON memory_versions (scope);

-- The newest version of each file in each scope. A project's row hides the row that applies to
-- every project, even when it has mode 0 (a deletion). A write for every project removes the
-- per-project rows.
CREATE TABLE memory_heads (
    space TEXT NOT NULL,
    scope TEXT NOT NULL,
    path TEXT NOT NULL,
    version INTEGER NOT NULL,
    mode INTEGER NOT NULL,
    size INTEGER NOT NULL,
    PRIMARY KEY (space, path, scope)
);
CREATE INDEX memory_heads_by_scope ON memory_heads (space, scope, mode, size);
INSERT INTO memory_heads
    SELECT v.space, v.scope, v.path, v.version, v.mode, v.size
    FROM memories m JOIN memory_versions v ON v.space = m.space AND v.path = m.path
    WHERE NOT EXISTS (
        SELECT 1 FROM memory_versions later WHERE later.space = v.space AND later.path = v.path
        AND later.version > v.version AND later.scope IN ('', v.scope));
DROP TABLE memories;
ALTER TABLE memory_spaces DROP COLUMN files;
ALTER TABLE memory_spaces DROP COLUMN bytes;

-- A removed user's data belongs to `name`: their old name (`called`), then ":" and a number.
CREATE TABLE removed_users (name TEXT PRIMARY KEY, called TEXT NOT NULL, removed REAL NOT NULL);

-- A token that had no expiry gets 90 days.
UPDATE tokens SET expires = unixepoch() + 90 * 86400 WHERE expires IS NULL;

-- A blob of more than 1 MiB. `chunks` is the hashes of its parts, each of which is a row of `blobs`.
CREATE TABLE large_blobs (
    hash BLOB PRIMARY KEY, touched REAL NOT NULL, size INTEGER NOT NULL, chunks BLOB NOT NULL);

-- A batch's jobs share `slots`, and a limit of `usd` unless that is 0. A job in none has batch ''.
CREATE TABLE batches (key TEXT PRIMARY KEY, owner TEXT, slots INTEGER NOT NULL, usd REAL NOT NULL);
-- What a batch's jobs and their subagents have cost. It stays when a job is removed. Rows are only
-- added, so that the jobs of one batch do not wait for each other's transactions.
CREATE TABLE batch_spending (batch TEXT NOT NULL, usd REAL NOT NULL);
CREATE INDEX batch_spending_by_batch ON batch_spending (batch, usd);
ALTER TABLE jobs ADD COLUMN batch TEXT NOT NULL DEFAULT '';
CREATE INDEX jobs_by_batch ON jobs (batch) WHERE batch <> '';
DROP INDEX jobs_waiting;
CREATE INDEX jobs_waiting ON jobs (owner, batch, due) WHERE due IS NOT NULL AND holder IS NULL;

-- How many jobs each server holds, so that filling a slot need not count them. Each engine has
-- triggers that keep it right. Servers write separate rows, so they do not wait for each other.
CREATE TABLE held_counts (
    owner TEXT NOT NULL, batch TEXT NOT NULL, holder TEXT NOT NULL, jobs INTEGER NOT NULL,
    PRIMARY KEY (owner, batch, holder));
INSERT INTO held_counts
    SELECT coalesce(owner, ''), batch, holder, count(*) FROM jobs WHERE holder IS NOT NULL
    GROUP BY 1, 2, 3;

-- A cache of the results of jobs with long logs, as of the event `seq`. A row counts only for the
-- version of reins that wrote it.
CREATE TABLE results (
    job TEXT PRIMARY KEY, seq INTEGER NOT NULL, version TEXT NOT NULL, data TEXT NOT NULL)

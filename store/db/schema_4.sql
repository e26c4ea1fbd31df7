-- Sign-on.
-- store/identities.h describes these columns. `suspended` is why the user has no access, or null.
CREATE TABLE identities (
    name TEXT PRIMARY KEY, issuer TEXT NOT NULL, subject TEXT NOT NULL,
    given_groups TEXT NOT NULL DEFAULT '[]', given_admin INTEGER NOT NULL DEFAULT 0,
    refresh TEXT, userinfo INTEGER NOT NULL DEFAULT 0, confirmed REAL NOT NULL, due REAL NOT NULL,
    version INTEGER NOT NULL DEFAULT 0, suspended TEXT, UNIQUE (issuer, subject));
CREATE INDEX identities_by_due ON identities (due);
CREATE TABLE browser_flows (
    hash TEXT PRIMARY KEY, expires REAL NOT NULL, nonce TEXT NOT NULL, verifier TEXT NOT NULL,
    redirect TEXT NOT NULL);
CREATE INDEX browser_flows_by_expiry ON browser_flows (expires);
-- The last three columns are set when a person decides. `token_expires` is 0 if they deny.
CREATE TABLE logins (
    hash TEXT PRIMARY KEY, expires REAL NOT NULL, code TEXT NOT NULL UNIQUE, label TEXT NOT NULL,
    address TEXT NOT NULL, name TEXT, made_with TEXT, token_expires REAL);
CREATE INDEX logins_by_expiry ON logins (expires);


-- Users and tokens.
ALTER TABLE users ADD COLUMN disabled INTEGER NOT NULL DEFAULT 0;
CREATE INDEX members_by_group ON members (grp, name);
-- `used` is 0 until the token is first used.
ALTER TABLE tokens ADD COLUMN label TEXT NOT NULL DEFAULT '';
ALTER TABLE tokens ADD COLUMN used REAL NOT NULL DEFAULT 0;
CREATE INDEX tokens_by_user ON tokens (name, created);
-- These give no access. They let the audit say whose token was refused.
CREATE TABLE revoked_tokens (hash TEXT PRIMARY KEY, name TEXT NOT NULL, revoked REAL NOT NULL);
CREATE INDEX revoked_tokens_by_user ON revoked_tokens (name, revoked);


-- Spending and quotas.

-- See store/spending.h. Days count from 1970, and the operator is the owner ''. `grps` is the owner's
-- groups at the time, with commas between them. `id` stands for the four names, which can be too long
-- for an index. Each process has rows of its own, by `writer`, so that servers do not wait for each
-- other. `unpriced` counts the tokens of models that have no price.
CREATE TABLE daily_spending (
    day INTEGER NOT NULL, owner TEXT NOT NULL, id TEXT NOT NULL, writer INTEGER NOT NULL,
    grps TEXT NOT NULL, project TEXT NOT NULL, model TEXT NOT NULL, agent TEXT NOT NULL,
    usd REAL NOT NULL, input INTEGER NOT NULL, output INTEGER NOT NULL, unpriced INTEGER NOT NULL,
    PRIMARY KEY (day, owner, id, writer));
CREATE INDEX daily_spending_by_owner ON daily_spending (owner, day);
-- What users have spent, in few rows, for the budgets of groups and of the server. Only the month
-- of `day` matters, so a new row has its first day.
CREATE TABLE group_spending (
    day INTEGER NOT NULL, id TEXT NOT NULL, writer INTEGER NOT NULL, grps TEXT NOT NULL,
    usd REAL NOT NULL, PRIMARY KEY (day, id, writer));
-- How many jobs spent under a name on `day`, and had last done so on `earlier` (0 for never). A job
-- counts once in a range of days, in the row whose `earlier` is before the range.
CREATE TABLE job_counts (
    dimension TEXT NOT NULL, day INTEGER NOT NULL, owner TEXT NOT NULL, name TEXT NOT NULL,
    earlier INTEGER NOT NULL, writer INTEGER NOT NULL, jobs INTEGER NOT NULL,
    PRIMARY KEY (dimension, day, owner, name, earlier, writer));
CREATE INDEX job_counts_by_owner ON job_counts (owner, dimension, day);
-- The last day on which a job, or one of its subagents, spent under a name.
CREATE TABLE job_charges (
    job TEXT NOT NULL, dimension TEXT NOT NULL, name TEXT NOT NULL, day INTEGER NOT NULL,
    PRIMARY KEY (job, dimension, name));

-- Earlier schemas have a row of `spending` for each request of a user, and nothing for the operator.
-- The rest comes from the logs of the jobs that still exist, and the groups from the audit.
CREATE TABLE old_settings (
    job TEXT NOT NULL, seq INTEGER NOT NULL, type TEXT NOT NULL, since REAL NOT NULL, project TEXT,
    model TEXT, agent TEXT, PRIMARY KEY (job, seq));
INSERT INTO old_settings
    SELECT job, seq, type, created,
        CASE WHEN type <> 'start' THEN NULL
            WHEN fields ->> 'tree' IS NOT NULL
            THEN coalesce(fields ->> 'project_name', '') || ' (upload)'
            ELSE coalesce(fields ->> 'project_name', fields ->> 'project', fields ->> 'repo', '(none)')
        END,
        CASE WHEN fields ->> 'later' IS NULL THEN fields ->> 'model' END,
        coalesce((fields -> 'definition' ->> 'name') || ' (managed)', fields ->> 'agent')
    FROM (SELECT job, events.seq, type, created, json(replace(data, '\u0000', '\u0020')) AS fields
        FROM events JOIN jobs ON key = job WHERE type IN ('start', 'next', 'model', 'fork')) AS parsed;
CREATE TABLE old_groups (name TEXT NOT NULL, since REAL NOT NULL, grps TEXT);
INSERT INTO old_groups
    SELECT json(data) ->> 'user', time / 1e6,
        replace(replace(replace(json(data) ->> 'groups', '"', ''), '[', ''), ']', '')
    FROM (SELECT time, what, data FROM audit UNION ALL SELECT time, what, data FROM audit_unsealed) AS a
    WHERE what IN ('user_add', 'user_set');
CREATE INDEX old_groups_by_name ON old_groups (name, since);
INSERT INTO spending
    SELECT '', time, job, seq, coalesce(CAST(used ->> 'usd' AS REAL), 0),
        CAST(used ->> 'input' AS INTEGER), CAST(used ->> 'output' AS INTEGER)
    FROM (SELECT time, job, events.seq, json(replace(data, '\u0000', '\u0020')) -> 'usage' AS used
        FROM jobs JOIN events ON job = key
        WHERE owner IS NULL AND type IN ('reply', 'spend', 'compact', 'overflow') AND NOT EXISTS (
            SELECT 1 FROM old_settings later
            WHERE later.job = key AND later.seq > events.seq AND later.type = 'fork')) AS parsed
    WHERE used ->> 'input' IS NOT NULL AND used ->> 'output' IS NOT NULL;
CREATE TABLE old_charges (
    day INTEGER, owner TEXT, job TEXT, grps TEXT, project TEXT, model TEXT, agent TEXT, usd REAL,
    input INTEGER, output INTEGER, unpriced INTEGER);
INSERT INTO old_charges
    SELECT CAST(round(time / 86400 - 0.5) AS INTEGER), owner, substr(job, 1, instr(job || '~', '~') - 1),
        CASE WHEN owner = '' THEN '' ELSE coalesce((
            SELECT grps FROM old_groups WHERE since <= time
            AND name = substr(owner, 1, instr(owner || ':', ':') - 1) ORDER BY since DESC LIMIT 1),
            '(unknown)') END,
        coalesce((SELECT substr(project, 1, 300) FROM old_settings o WHERE o.job = s.job
            AND o.seq < s.seq AND since <= time AND project IS NOT NULL ORDER BY o.seq DESC LIMIT 1),
            '(unknown)'),
        coalesce((SELECT substr(model, 1, 300) FROM old_settings o WHERE o.job = s.job
            AND o.seq < s.seq AND since <= time AND model IS NOT NULL ORDER BY o.seq DESC LIMIT 1),
            '(unknown)'),
        coalesce((SELECT substr(agent, 1, 300) FROM old_settings o WHERE o.job = s.job
            AND o.seq < s.seq AND since <= time AND agent IS NOT NULL ORDER BY o.seq DESC LIMIT 1),
            '(unknown)'),
        sum(usd), sum(input), sum(output), sum(CASE WHEN usd = 0 THEN input + output ELSE 0 END)
    FROM spending s WHERE input + output > 0 GROUP BY 1, 2, 3, 4, 5, 6, 7;
INSERT INTO daily_spending
    SELECT day, owner, 'old ' || row_number() OVER (), 0, grps, project, model, agent, sum(usd),
        sum(input), sum(output), sum(unpriced)
    FROM old_charges GROUP BY day, owner, grps, project, model, agent;
INSERT INTO group_spending
    SELECT day, 'old ' || row_number() OVER (), 0, grps, sum(usd) FROM daily_spending WHERE owner <> ''
    GROUP BY day, grps;
CREATE TABLE old_names (dimension TEXT, name TEXT, owner TEXT, job TEXT, day INTEGER);
WITH RECURSIVE split (name, rest, owner, job, day) AS (
    SELECT substr(grps, 1, 0), CASE grps WHEN '' THEN '(none)' ELSE grps END || ',', owner, job, day
        FROM old_charges
    UNION ALL SELECT substr(rest, 1, instr(rest, ',') - 1), substr(rest, instr(rest, ',') + 1), owner,
        job, day FROM split WHERE rest <> '')
INSERT INTO old_names SELECT DISTINCT 'group', name, owner, job, day FROM split WHERE name <> '';
INSERT INTO old_names SELECT DISTINCT 'user', '', owner, job, day FROM old_charges;
INSERT INTO old_names SELECT DISTINCT 'project', project, owner, job, day FROM old_charges;
INSERT INTO old_names SELECT DISTINCT 'model', model, owner, job, day FROM old_charges;
INSERT INTO old_names SELECT DISTINCT 'agent', agent, owner, job, day FROM old_charges;
INSERT INTO job_counts
    SELECT dimension, day, owner, name, earlier, 0, count(*)
    FROM (SELECT dimension, day, owner, name,
        coalesce(lag(day) OVER (PARTITION BY job, dimension, name, owner ORDER BY day), 0) AS earlier
        FROM old_names) AS days
    GROUP BY 1, 2, 3, 4, 5;
INSERT INTO job_charges
    SELECT job, dimension, name, max(day) FROM old_names JOIN jobs ON key = job
    WHERE (day + 1) * 86400 > created GROUP BY 1, 2, 3;
DROP TABLE old_names;
DROP TABLE old_charges;
DROP TABLE old_groups;
DROP TABLE old_settings;
DROP TABLE spending;

-- See store/storage.h. `bytes` is null for a user's job that has not been counted yet.
ALTER TABLE jobs ADD COLUMN bytes INTEGER DEFAULT 0;
UPDATE jobs SET bytes = NULL WHERE owner IS NOT NULL;
-- What a user's job keeps that their other jobs may share. `kind` is tree or clone.
CREATE TABLE job_holdings (
    job TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, bytes INTEGER NOT NULL,
    PRIMARY KEY (job, kind, name));
CREATE INDEX memory_versions_by_author ON memory_versions (author, size);


-- Traces.
-- The id of the last trace that the job has begun.
ALTER TABLE jobs ADD COLUMN trace TEXT;
-- Spans that a collector does not have yet; see store/spans.h. `ended` is null while one is open.
CREATE TABLE spans (
    job TEXT NOT NULL, id TEXT NOT NULL, sender TEXT NOT NULL, started REAL NOT NULL, ended REAL,
    resource TEXT NOT NULL, data TEXT NOT NULL, content TEXT, PRIMARY KEY (job, id));
CREATE INDEX spans_to_send ON spans (sender, ended) WHERE ended IS NOT NULL;


-- Servers.

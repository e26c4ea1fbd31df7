-- What a server's users create: agents, environments, sessions and so on. `owner` is an account,
-- `parent` is another object's id or '', and `job` is the key of the job that the row goes with.
CREATE TABLE objects (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL, type TEXT NOT NULL, parent TEXT NOT NULL, job TEXT,
    created REAL NOT NULL, updated REAL NOT NULL, archived REAL NOT NULL, version INTEGER NOT NULL,
    data TEXT NOT NULL);
CREATE INDEX objects_in_order ON objects (owner, type, parent, created, id);
CREATE INDEX objects_by_parent ON objects (parent) WHERE parent <> '';
CREATE INDEX objects_by_job ON objects (job) WHERE job IS NOT NULL;

-- Recent requests that change something; see store/requests.h. `sent` is when the response was
-- sent, or 0.
CREATE TABLE requests (
    id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, attempt INTEGER NOT NULL, time REAL NOT NULL,
    is_done INTEGER NOT NULL, sent REAL NOT NULL);
CREATE INDEX requests_by_fingerprint ON requests (fingerprint);
CREATE INDEX requests_by_age ON requests (time);

-- A schedule of the config has its name as the key, and no owner. `due` is null while it is paused.
-- `manual_job` is the key of the last job that was started by hand.
CREATE TABLE schedules (
    key TEXT PRIMARY KEY, owner TEXT, cron TEXT NOT NULL, timezone TEXT NOT NULL, due REAL,
    manual_job TEXT);
CREATE INDEX schedules_by_due ON schedules (due);
CREATE INDEX schedules_by_owner ON schedules (owner, key);
-- The latest runs of each schedule. `outcome` is starting, started, skipped or failed.
CREATE TABLE schedule_runs (
    schedule TEXT NOT NULL, due REAL NOT NULL, time REAL NOT NULL, outcome TEXT NOT NULL, job TEXT,
    reason TEXT, PRIMARY KEY (schedule, due));
CREATE INDEX schedule_runs_unfinished ON schedule_runs (schedule, due) WHERE outcome = 'starting';

-- Only a version in a memory store has these; see store/memory/stores.h. `memory` is the same for
-- all versions of a file, even after a rename.
ALTER TABLE memory_versions ADD COLUMN id TEXT;
ALTER TABLE memory_versions ADD COLUMN memory TEXT;
ALTER TABLE memory_versions ADD COLUMN operation TEXT;
ALTER TABLE memory_versions ADD COLUMN actor TEXT;
ALTER TABLE memory_versions ADD COLUMN redacted REAL;
ALTER TABLE memory_versions ADD COLUMN redacted_by TEXT;
CREATE INDEX memory_versions_by_id ON memory_versions (space, id);
CREATE INDEX memory_versions_by_memory ON memory_versions (space, memory, version);
CREATE INDEX memory_versions_in_order ON memory_versions (space, version);

-- The id of the key with which secrets are encrypted, once there is one; see store/sealed.h.
CREATE TABLE encryption_key (name TEXT PRIMARY KEY, id TEXT NOT NULL);

-- `needs` is what a parked job waits for from a person: approval, question or plan. With
-- `steerable`, the group that the job is shared with may also steer it.
ALTER TABLE jobs ADD COLUMN needs TEXT;
ALTER TABLE jobs ADD COLUMN steerable INTEGER NOT NULL DEFAULT 0;
CREATE INDEX jobs_by_need ON jobs (needs) WHERE needs IS NOT NULL;
UPDATE jobs SET needs = CASE WHEN summary LIKE '%"kind":"question"%' THEN 'question'
        WHEN summary LIKE '%"kind":"plan"%' THEN 'plan' ELSE 'approval' END
    WHERE status = 'parked' AND summary LIKE '%"approval":{%'
        AND summary NOT LIKE '%"kind":"client_tool"%';

-- What a hook follows on a forge; see store/watches.h. `due` is null if it only waits for a hint.
CREATE TABLE watches (
    hook TEXT NOT NULL, repo TEXT NOT NULL, type TEXT NOT NULL, number INTEGER NOT NULL, due REAL,
    hints INTEGER NOT NULL, version INTEGER NOT NULL, job TEXT, branch TEXT, heads TEXT NOT NULL,
    data TEXT NOT NULL, PRIMARY KEY (hook, repo, type, number));
CREATE INDEX watches_by_due ON watches (hook, due) WHERE due IS NOT NULL;
CREATE INDEX watches_by_job ON watches (job) WHERE job IS NOT NULL;
CREATE INDEX watches_by_branch ON watches (branch) WHERE branch IS NOT NULL;

-- The test deliveries that `reins check` has asked for; see store/hook_tests.h.
CREATE TABLE hook_tests (
    hook TEXT NOT NULL, repo TEXT NOT NULL, outcome INTEGER NOT NULL, expires REAL NOT NULL,
    PRIMARY KEY (hook, repo));

-- The CI runs that webhooks have named; see store/ci_runs.h.
CREATE TABLE ci_runs (
    repo TEXT NOT NULL, head TEXT NOT NULL, run INTEGER NOT NULL, time REAL NOT NULL,
    PRIMARY KEY (repo, head, run));
CREATE INDEX ci_runs_by_time ON ci_runs (time);

CREATE TABLE identity (id TEXT NOT NULL);
INSERT INTO identity VALUES (lower(hex(randomblob(4))));

-- Only jobs submitted to a server have an owner. Such a job waits for a slot from the time `due`,
-- and `holder` is the server that runs it.
CREATE TABLE jobs (
    key TEXT PRIMARY KEY, id TEXT NOT NULL, created REAL NOT NULL, claimed REAL NOT NULL,
    epoch INTEGER NOT NULL, seq INTEGER NOT NULL, status TEXT, summary TEXT,
    owner TEXT, shared TEXT, project TEXT, due REAL, holder TEXT, approvers TEXT);
CREATE INDEX jobs_by_id ON jobs (id);
CREATE INDEX jobs_by_age ON jobs (created, key);
CREATE INDEX jobs_by_owner ON jobs (owner, created, key) WHERE owner IS NOT NULL;
CREATE INDEX jobs_by_group ON jobs (shared, created, key) WHERE shared IS NOT NULL;
CREATE INDEX jobs_by_approvers ON jobs (approvers, created, key) WHERE approvers IS NOT NULL;
CREATE INDEX jobs_by_status ON jobs (status);
CREATE INDEX jobs_by_project ON jobs (project);
CREATE INDEX jobs_waiting ON jobs (owner, due) WHERE due IS NOT NULL AND holder IS NULL;
CREATE INDEX jobs_held ON jobs (holder, owner) WHERE holder IS NOT NULL;

CREATE TABLE events (
    job TEXT NOT NULL, seq INTEGER NOT NULL, time REAL NOT NULL, type TEXT NOT NULL,
    data TEXT NOT NULL, PRIMARY KEY (job, seq));
CREATE TABLE blobs (hash BLOB PRIMARY KEY, touched REAL NOT NULL, data BLOB NOT NULL);
-- The jobs' inboxes.
CREATE TABLE mail (
    id INTEGER PRIMARY KEY AUTOINCREMENT, job TEXT NOT NULL, type TEXT NOT NULL, text TEXT NOT NULL);
CREATE INDEX mail_by_job ON mail (job, id);

CREATE TABLE vms (
    name TEXT PRIMARY KEY, job TEXT NOT NULL, record TEXT NOT NULL, state TEXT NOT NULL,
    since REAL NOT NULL);
CREATE INDEX vms_by_job ON vms (job);

-- `served` is when the user last got a slot.
CREATE TABLE users (name TEXT PRIMARY KEY, admin INTEGER NOT NULL, served REAL NOT NULL);
CREATE TABLE members (name TEXT NOT NULL, grp TEXT NOT NULL, PRIMARY KEY (name, grp));
CREATE TABLE tokens (hash TEXT PRIMARY KEY, name TEXT NOT NULL, created REAL NOT NULL, expires REAL);

-- Spending outlives the jobs, so that removing a job does not refund a budget.
CREATE TABLE spending (
    owner TEXT NOT NULL, time REAL NOT NULL, job TEXT NOT NULL, seq INTEGER NOT NULL,
    usd REAL NOT NULL, input INTEGER NOT NULL, output INTEGER NOT NULL,
    PRIMARY KEY (owner, time, job, seq));

-- The blobs that each user has uploaded. Knowing a blob's hash gives no access to it.
CREATE TABLE uploads (
    owner TEXT NOT NULL, hash BLOB NOT NULL, time REAL NOT NULL, PRIMARY KEY (owner, hash));

-- The deliveries to a hook that have started a job. They outlive the job, so that a replayed
-- delivery never starts another.
CREATE TABLE deliveries (
    hook TEXT NOT NULL, digest TEXT NOT NULL, id TEXT, job TEXT NOT NULL, PRIMARY KEY (hook, digest));
CREATE INDEX deliveries_by_id ON deliveries (hook, id);
-- Webhook calls that have not been delivered yet.
CREATE TABLE outbox (
    id TEXT PRIMARY KEY, webhook TEXT NOT NULL, job TEXT NOT NULL, body TEXT NOT NULL,
    tries INTEGER NOT NULL, due REAL NOT NULL);
CREATE INDEX outbox_by_webhook ON outbox (webhook, due);

-- An audit entry is written to the first table, and moves to the second when it is sealed.
CREATE TABLE audit_unsealed (
    id INTEGER PRIMARY KEY, time INTEGER NOT NULL, job TEXT, who TEXT, what TEXT NOT NULL,
    data TEXT NOT NULL);
CREATE TABLE audit (
    n INTEGER PRIMARY KEY, time INTEGER NOT NULL, job TEXT, who TEXT, what TEXT NOT NULL,
    data TEXT NOT NULL, hash TEXT NOT NULL);

-- Memories and skills. A space is one user's, one group's or everybody's.
-- store/memory/sql.h names them.
CREATE TABLE memory_spaces (
    space TEXT PRIMARY KEY,
    files INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    writes INTEGER NOT NULL
);
-- Mode 0 marks a deletion. "call" is the tool call that wrote the version. It stays set while a
-- resumed job could repeat that call.
CREATE TABLE memory_versions (
    space TEXT NOT NULL,
    path TEXT NOT NULL,
    version INTEGER NOT NULL,
    mode INTEGER NOT NULL,
    size INTEGER NOT NULL,
    hash BLOB NOT NULL,
    time REAL NOT NULL,
    author TEXT,
    job TEXT,
    call TEXT,
    PRIMARY KEY (space, path, version)
);
CREATE INDEX memory_versions_by_call ON memory_versions (job, call);
-- The files that exist now.
CREATE TABLE memories (
    space TEXT NOT NULL,
    path TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (space, path)
);
CREATE TABLE proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    space TEXT NOT NULL,
    path TEXT NOT NULL,
    mode INTEGER NOT NULL,
    size INTEGER NOT NULL,
    hash BLOB NOT NULL,
    expected INTEGER NOT NULL,
    time REAL NOT NULL,
    author TEXT,
    job TEXT NOT NULL,
    call TEXT,
    state TEXT NOT NULL, -- waiting, accepted or rejected
    decider TEXT
);
CREATE INDEX proposals_by_state ON proposals (state, space);
CREATE INDEX proposals_by_job ON proposals (job, path);

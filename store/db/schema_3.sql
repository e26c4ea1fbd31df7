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

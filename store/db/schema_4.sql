-- Sign-on.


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


-- Traces.


-- Servers.

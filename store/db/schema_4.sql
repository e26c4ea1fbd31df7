-- Sign-on.


-- Users and tokens.


-- Spending and quotas.


-- Traces.


-- Servers.

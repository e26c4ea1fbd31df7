-- The triggers that keep held_counts right on PostgreSQL.
CREATE FUNCTION count_held_job() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    UPDATE held_counts SET jobs = jobs - 1
        WHERE (owner, batch, holder) = (coalesce(old.owner, ''), old.batch, old.holder);
    INSERT INTO held_counts SELECT coalesce(new.owner, ''), new.batch, new.holder, 1
        WHERE new.holder IS NOT NULL
        ON CONFLICT (owner, batch, holder) DO UPDATE SET jobs = held_counts.jobs + 1;
    DELETE FROM held_counts
        WHERE (owner, batch, holder) = (coalesce(old.owner, ''), old.batch, old.holder) AND jobs = 0;
    RETURN NULL;
END $$;
CREATE TRIGGER count_changed_job AFTER UPDATE OF holder, owner, batch OR DELETE ON jobs
    FOR EACH ROW EXECUTE FUNCTION count_held_job();
-- A job has a holder from the start only when it is copied from SQLite.
CREATE TRIGGER count_inserted_job AFTER INSERT ON jobs
    FOR EACH ROW WHEN (new.holder IS NOT NULL) EXECUTE FUNCTION count_held_job()

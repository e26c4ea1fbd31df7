-- The triggers that keep held_counts right on SQLite. A job is never inserted with a holder.
CREATE TRIGGER count_changed_job AFTER UPDATE OF holder, owner, batch ON jobs BEGIN
    UPDATE held_counts SET jobs = jobs - 1
        WHERE (owner, batch, holder) = (coalesce(old.owner, ''), old.batch, old.holder);
    INSERT INTO held_counts SELECT coalesce(new.owner, ''), new.batch, new.holder, 1
        WHERE new.holder IS NOT NULL ON CONFLICT DO UPDATE SET jobs = jobs + 1;
    DELETE FROM held_counts
        WHERE (owner, batch, holder) = (coalesce(old.owner, ''), old.batch, old.holder) AND jobs = 0;
END;
CREATE TRIGGER count_deleted_job AFTER DELETE ON jobs WHEN old.holder IS NOT NULL BEGIN
    UPDATE held_counts SET jobs = jobs - 1
        WHERE (owner, batch, holder) = (coalesce(old.owner, ''), old.batch, old.holder);
    DELETE FROM held_counts
        WHERE (owner, batch, holder) = (coalesce(old.owner, ''), old.batch, old.holder) AND jobs = 0;
END

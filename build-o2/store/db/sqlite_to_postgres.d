build-o2/store/db/sqlite_to_postgres.o: store/db/sqlite_to_postgres.c \
 store/db/sqlite_to_postgres.h base/error.h base/alloc.h base/file.h \
 base/strlist.h base/buf.h base/path.h store/db/backup.h store/store.h \
 base/json.h base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h
store/db/sqlite_to_postgres.h:
base/error.h:
base/alloc.h:
base/file.h:
base/strlist.h:
base/buf.h:
base/path.h:
store/db/backup.h:
store/store.h:
base/json.h:
base/map.h:
overlay/blobs.h:
base/hash.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:

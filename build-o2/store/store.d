build-o2/store/store.o: store/store.c store/store.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/map.h \
 overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 base/embed.h base/file.h base/log.h base/path.h store/audit.h \
 store/blob_table.h
store/store.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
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
base/embed.h:
base/file.h:
base/log.h:
base/path.h:
store/audit.h:
store/blob_table.h:
build-o2/store/store.o: store/db/schema.sql
store/db/schema.sql:
build-o2/store/store.o: store/db/schema_2.sql
store/db/schema_2.sql:
build-o2/store/store.o: store/db/schema_postgres.sql
store/db/schema_postgres.sql:
build-o2/store/store.o: store/db/schema_2_sqlite.sql
store/db/schema_2_sqlite.sql:
build-o2/store/store.o: store/db/schema_2_postgres.sql
store/db/schema_2_postgres.sql:

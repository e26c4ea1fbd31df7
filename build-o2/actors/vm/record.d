build-o2/actors/vm/record.o: actors/vm/record.c actors/vm/record.h \
 overlay/tree.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/limits.h overlay/blobs.h base/hash.h store/store.h \
 base/map.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h base/file.h base/log.h \
 store/vm_records.h
actors/vm/record.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
store/store.h:
base/map.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
base/file.h:
base/log.h:
store/vm_records.h:

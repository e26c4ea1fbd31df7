build-o2/store/blob_gc.o: store/blob_gc.c store/blob_gc.h store/store.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 base/clock.h base/file.h base/log.h base/path.h overlay/tree.h \
 base/limits.h store/search/search.h store/uploads.h
store/blob_gc.h:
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
base/clock.h:
base/file.h:
base/log.h:
base/path.h:
overlay/tree.h:
base/limits.h:
store/search/search.h:
store/uploads.h:

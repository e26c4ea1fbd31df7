build-o2/actors/tools/files/unreadable.o: actors/tools/files/unreadable.c \
 actors/tools/files/unreadable.h base/ignore.h base/strlist.h base/buf.h \
 base/alloc.h store/users.h store/store.h base/json.h base/error.h \
 base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h
actors/tools/files/unreadable.h:
base/ignore.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
store/users.h:
store/store.h:
base/json.h:
base/error.h:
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

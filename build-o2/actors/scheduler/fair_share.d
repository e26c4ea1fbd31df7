build-o2/actors/scheduler/fair_share.o: actors/scheduler/fair_share.c \
 actors/scheduler/fair_share.h store/queue.h base/map.h base/alloc.h \
 store/store.h base/json.h base/error.h base/strlist.h base/buf.h \
 overlay/blobs.h base/hash.h store/db/database.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h
actors/scheduler/fair_share.h:
store/queue.h:
base/map.h:
base/alloc.h:
store/store.h:
base/json.h:
base/error.h:
base/strlist.h:
base/buf.h:
overlay/blobs.h:
base/hash.h:
store/db/database.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:

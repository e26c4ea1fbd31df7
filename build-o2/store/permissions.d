build-o2/store/permissions.o: store/permissions.c store/permissions.h \
 config/config.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h store/users.h store/store.h base/map.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h base/log.h \
 base/schema.h config/resolved_agent.h config/job_spec.h
store/permissions.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
store/users.h:
store/store.h:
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
base/log.h:
base/schema.h:
config/resolved_agent.h:
config/job_spec.h:

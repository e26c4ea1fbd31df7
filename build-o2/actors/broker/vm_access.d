build-o2/actors/broker/vm_access.o: actors/broker/vm_access.c \
 actors/broker/vm_access.h actors/broker/allowlist.h config/hosts.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/hash.h store/store.h base/map.h overlay/blobs.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 base/log.h store/audit.h
actors/broker/vm_access.h:
actors/broker/allowlist.h:
config/hosts.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/hash.h:
store/store.h:
base/map.h:
overlay/blobs.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
base/log.h:
store/audit.h:

build-o2/actors/broker/response.o: actors/broker/response.c \
 actors/broker/response.h actors/broker/request.h \
 actors/broker/http_reader.h base/buf.h base/alloc.h base/error.h \
 actors/broker/upstream.h actors/broker/allowlist.h config/hosts.h \
 base/json.h base/strlist.h actors/broker/vm_access.h base/hash.h \
 store/store.h base/map.h overlay/blobs.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 config/secret_cache.h config/config.h
actors/broker/response.h:
actors/broker/request.h:
actors/broker/http_reader.h:
base/buf.h:
base/alloc.h:
base/error.h:
actors/broker/upstream.h:
actors/broker/allowlist.h:
config/hosts.h:
base/json.h:
base/strlist.h:
actors/broker/vm_access.h:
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
config/secret_cache.h:
config/config.h:

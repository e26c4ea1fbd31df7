build-o2/actors/broker/connection_relay.o: \
 actors/broker/connection_relay.c actors/broker/internal.h \
 actors/broker/connect_setup.h actors/broker/upstream.h \
 actors/broker/allowlist.h config/hosts.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h actors/runtime/actor.h base/map.h \
 actors/broker/response.h actors/broker/request.h \
 actors/broker/http_reader.h actors/broker/vm_access.h base/hash.h \
 store/store.h overlay/blobs.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 actors/broker/tls_socket.h base/text.h config/secret_cache.h \
 config/config.h store/audit.h
actors/broker/internal.h:
actors/broker/connect_setup.h:
actors/broker/upstream.h:
actors/broker/allowlist.h:
config/hosts.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
actors/runtime/actor.h:
base/map.h:
actors/broker/response.h:
actors/broker/request.h:
actors/broker/http_reader.h:
actors/broker/vm_access.h:
base/hash.h:
store/store.h:
overlay/blobs.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
actors/broker/tls_socket.h:
base/text.h:
config/secret_cache.h:
config/config.h:
store/audit.h:

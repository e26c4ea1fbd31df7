build-o2/actors/broker/broker.o: actors/broker/broker.c \
 actors/broker/broker.h actors/broker/vm_access.h \
 actors/broker/allowlist.h config/hosts.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/hash.h store/store.h \
 base/map.h overlay/blobs.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h actors/runtime/actor.h \
 vm/channel_table.h vm/guest_connection.h vm/protocol.h vm/stream.h \
 actors/broker/ca.h actors/broker/connection.h base/log.h config/config.h \
 vm/driver.h vm/bootstrap.h vm/guest_program.h
actors/broker/broker.h:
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
actors/runtime/actor.h:
vm/channel_table.h:
vm/guest_connection.h:
vm/protocol.h:
vm/stream.h:
actors/broker/ca.h:
actors/broker/connection.h:
base/log.h:
config/config.h:
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:

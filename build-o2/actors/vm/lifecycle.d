build-o2/actors/vm/lifecycle.o: actors/vm/lifecycle.c \
 actors/vm/lifecycle.h actors/vm/deadlock.h actors/vm/record.h \
 overlay/tree.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/limits.h overlay/blobs.h base/hash.h store/store.h \
 base/map.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h overlay/git/history.h \
 overlay/withhold.h base/ignore.h vm/driver.h vm/bootstrap.h \
 vm/guest_program.h vm/stream.h actors/broker/broker.h \
 actors/broker/vm_access.h actors/broker/allowlist.h config/hosts.h \
 actors/runtime/actor.h vm/channel_table.h vm/guest_connection.h \
 vm/protocol.h actors/vm/operations.h actors/vm/params.h \
 actors/vm/provision.h actors/vm/setup_cache.h base/clock.h base/file.h \
 base/log.h base/path.h config/secret_cache.h config/config.h \
 store/blob_gc.h store/queue.h
actors/vm/lifecycle.h:
actors/vm/deadlock.h:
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
overlay/git/history.h:
overlay/withhold.h:
base/ignore.h:
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
actors/broker/broker.h:
actors/broker/vm_access.h:
actors/broker/allowlist.h:
config/hosts.h:
actors/runtime/actor.h:
vm/channel_table.h:
vm/guest_connection.h:
vm/protocol.h:
actors/vm/operations.h:
actors/vm/params.h:
actors/vm/provision.h:
actors/vm/setup_cache.h:
base/clock.h:
base/file.h:
base/log.h:
base/path.h:
config/secret_cache.h:
config/config.h:
store/blob_gc.h:
store/queue.h:

build-o2/actors/vm/terminals.o: actors/vm/terminals.c \
 actors/vm/internal.h actors/broker/broker.h actors/broker/vm_access.h \
 actors/broker/allowlist.h config/hosts.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/hash.h store/store.h \
 base/map.h overlay/blobs.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h actors/runtime/actor.h \
 vm/channel_table.h vm/guest_connection.h vm/protocol.h vm/stream.h \
 actors/vm/guest_call.h actors/vm/sync.h actors/vm/memory_sync.h \
 store/memory/view.h overlay/project_files.h overlay/view.h \
 overlay/tree.h base/limits.h store/memory/memory.h overlay/blob_writer.h \
 overlay/blob_reader.h overlay/git/history.h overlay/withhold.h \
 base/ignore.h overlay/view_ignore.h actors/vm/vm.h actors/vm/record.h \
 actors/vm/setup.h actors/vm/lifecycle.h actors/vm/deadlock.h vm/driver.h \
 vm/bootstrap.h vm/guest_program.h base/log.h
actors/vm/internal.h:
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
actors/vm/guest_call.h:
actors/vm/sync.h:
actors/vm/memory_sync.h:
store/memory/view.h:
overlay/project_files.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
store/memory/memory.h:
overlay/blob_writer.h:
overlay/blob_reader.h:
overlay/git/history.h:
overlay/withhold.h:
base/ignore.h:
overlay/view_ignore.h:
actors/vm/vm.h:
actors/vm/record.h:
actors/vm/setup.h:
actors/vm/lifecycle.h:
actors/vm/deadlock.h:
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:
base/log.h:

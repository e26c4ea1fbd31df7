build-o2/actors/vm/setup.o: actors/vm/setup.c actors/vm/setup.h \
 actors/vm/lifecycle.h actors/vm/deadlock.h actors/vm/record.h \
 overlay/tree.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/limits.h overlay/blobs.h base/hash.h store/store.h \
 base/map.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h overlay/git/history.h \
 overlay/withhold.h base/ignore.h vm/driver.h vm/bootstrap.h \
 vm/guest_program.h vm/stream.h actors/vm/sync.h actors/vm/memory_sync.h \
 store/memory/view.h overlay/project_files.h overlay/view.h \
 store/memory/memory.h overlay/blob_writer.h overlay/blob_reader.h \
 overlay/view_ignore.h vm/protocol.h actors/vm/vm.h \
 actors/runtime/actor.h vm/guest_connection.h actors/broker/allowlist.h \
 config/hosts.h actors/vm/git_setup.h base/text.h overlay/overlay.h
actors/vm/setup.h:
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
actors/vm/sync.h:
actors/vm/memory_sync.h:
store/memory/view.h:
overlay/project_files.h:
overlay/view.h:
store/memory/memory.h:
overlay/blob_writer.h:
overlay/blob_reader.h:
overlay/view_ignore.h:
vm/protocol.h:
actors/vm/vm.h:
actors/runtime/actor.h:
vm/guest_connection.h:
actors/broker/allowlist.h:
config/hosts.h:
actors/vm/git_setup.h:
base/text.h:
overlay/overlay.h:

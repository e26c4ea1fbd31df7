build-o2/actors/vm/sync_down.o: actors/vm/sync_down.c \
 actors/vm/git_setup.h overlay/git/history.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h overlay/withhold.h base/ignore.h \
 actors/vm/sync.h actors/vm/memory_sync.h store/memory/view.h base/map.h \
 overlay/project_files.h overlay/view.h store/memory/memory.h \
 store/store.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h overlay/blob_writer.h \
 overlay/blob_reader.h overlay/view_ignore.h vm/protocol.h \
 overlay/merge.h overlay/overlay.h
actors/vm/git_setup.h:
overlay/git/history.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
actors/vm/sync.h:
actors/vm/memory_sync.h:
store/memory/view.h:
base/map.h:
overlay/project_files.h:
overlay/view.h:
store/memory/memory.h:
store/store.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
overlay/blob_writer.h:
overlay/blob_reader.h:
overlay/view_ignore.h:
vm/protocol.h:
overlay/merge.h:
overlay/overlay.h:

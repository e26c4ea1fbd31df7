build-o2/actors/vm/sync_up.o: actors/vm/sync_up.c actors/vm/sync.h \
 actors/vm/memory_sync.h store/memory/view.h base/map.h base/alloc.h \
 overlay/project_files.h overlay/view.h overlay/tree.h base/json.h \
 base/error.h base/strlist.h base/buf.h base/limits.h overlay/blobs.h \
 base/hash.h store/memory/memory.h store/store.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 overlay/blob_writer.h overlay/blob_reader.h overlay/git/history.h \
 overlay/withhold.h base/ignore.h overlay/view_ignore.h vm/protocol.h \
 base/file.h base/path.h overlay/merge.h overlay/overlay.h \
 vm/file_requests.h
actors/vm/sync.h:
actors/vm/memory_sync.h:
store/memory/view.h:
base/map.h:
base/alloc.h:
overlay/project_files.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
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
overlay/git/history.h:
overlay/withhold.h:
base/ignore.h:
overlay/view_ignore.h:
vm/protocol.h:
base/file.h:
base/path.h:
overlay/merge.h:
overlay/overlay.h:
vm/file_requests.h:

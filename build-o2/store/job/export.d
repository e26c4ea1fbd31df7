build-o2/store/job/export.o: store/job/export.c store/job/export.h \
 store/store.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 base/file.h base/path.h overlay/archive.h overlay/memory_blobs.h \
 overlay/overlay.h overlay/view.h overlay/tree.h base/limits.h \
 overlay/patch.h store/job/delivery_notes.h store/job/state.h \
 config/job_spec.h store/job/conversation.h store/job/recovery_state.h \
 store/job/saved_work.h store/job/usage.h store/memory/view.h \
 overlay/project_files.h store/memory/memory.h store/job/earlier_work.h \
 store/job/summary.h store/job/trajectory.h
store/job/export.h:
store/store.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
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
base/file.h:
base/path.h:
overlay/archive.h:
overlay/memory_blobs.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/patch.h:
store/job/delivery_notes.h:
store/job/state.h:
config/job_spec.h:
store/job/conversation.h:
store/job/recovery_state.h:
store/job/saved_work.h:
store/job/usage.h:
store/memory/view.h:
overlay/project_files.h:
store/memory/memory.h:
store/job/earlier_work.h:
store/job/summary.h:
store/job/trajectory.h:

build-o2/store/job/recovery_state.o: store/job/recovery_state.c \
 store/job/recovery_state.h store/job/conversation.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h \
 store/job/recovery_edits.h store/job/state.h base/map.h \
 config/job_spec.h overlay/view.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h store/job/saved_work.h overlay/overlay.h \
 store/job/usage.h store/memory/view.h overlay/project_files.h \
 store/memory/memory.h store/store.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h
store/job/recovery_state.h:
store/job/conversation.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
store/job/recovery_edits.h:
store/job/state.h:
base/map.h:
config/job_spec.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
store/job/saved_work.h:
overlay/overlay.h:
store/job/usage.h:
store/memory/view.h:
overlay/project_files.h:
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

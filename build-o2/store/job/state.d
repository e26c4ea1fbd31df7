build-o2/store/job/state.o: store/job/state.c store/job/state.h \
 base/map.h base/alloc.h config/job_spec.h base/json.h base/error.h \
 base/strlist.h base/buf.h overlay/view.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h store/job/conversation.h \
 store/job/recovery_state.h store/job/saved_work.h overlay/overlay.h \
 store/job/usage.h store/memory/view.h overlay/project_files.h \
 store/memory/memory.h store/store.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 store/job/fold.h
store/job/state.h:
base/map.h:
base/alloc.h:
config/job_spec.h:
base/json.h:
base/error.h:
base/strlist.h:
base/buf.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
store/job/conversation.h:
store/job/recovery_state.h:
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
store/job/fold.h:

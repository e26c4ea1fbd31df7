build-o2/store/job/fork.o: store/job/fork.c store/job/fork.h \
 store/store.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 base/clock.h store/job/shared_event.h store/job/summary.h \
 config/job_spec.h store/job/state.h overlay/view.h overlay/tree.h \
 base/limits.h store/job/conversation.h store/job/recovery_state.h \
 store/job/saved_work.h overlay/overlay.h store/job/usage.h \
 store/memory/view.h overlay/project_files.h store/memory/memory.h
store/job/fork.h:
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
base/clock.h:
store/job/shared_event.h:
store/job/summary.h:
config/job_spec.h:
store/job/state.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
store/job/conversation.h:
store/job/recovery_state.h:
store/job/saved_work.h:
overlay/overlay.h:
store/job/usage.h:
store/memory/view.h:
overlay/project_files.h:
store/memory/memory.h:

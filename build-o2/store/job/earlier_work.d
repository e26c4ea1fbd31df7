build-o2/store/job/earlier_work.o: store/job/earlier_work.c \
 store/job/earlier_work.h overlay/memory_blobs.h base/map.h base/alloc.h \
 overlay/blobs.h base/error.h base/hash.h base/buf.h overlay/overlay.h \
 overlay/view.h overlay/tree.h base/json.h base/strlist.h base/limits.h \
 store/job/state.h config/job_spec.h store/job/conversation.h \
 store/job/recovery_state.h store/job/saved_work.h store/job/usage.h \
 store/memory/view.h overlay/project_files.h store/memory/memory.h \
 store/store.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h overlay/merge.h
store/job/earlier_work.h:
overlay/memory_blobs.h:
base/map.h:
base/alloc.h:
overlay/blobs.h:
base/error.h:
base/hash.h:
base/buf.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/strlist.h:
base/limits.h:
store/job/state.h:
config/job_spec.h:
store/job/conversation.h:
store/job/recovery_state.h:
store/job/saved_work.h:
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
overlay/merge.h:

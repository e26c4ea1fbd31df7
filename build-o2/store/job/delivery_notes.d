build-o2/store/job/delivery_notes.o: store/job/delivery_notes.c \
 store/job/delivery_notes.h overlay/overlay.h overlay/view.h \
 overlay/tree.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/limits.h overlay/blobs.h base/hash.h store/job/state.h \
 base/map.h config/job_spec.h store/job/conversation.h \
 store/job/recovery_state.h store/job/saved_work.h store/job/usage.h \
 store/memory/view.h overlay/project_files.h store/memory/memory.h \
 store/store.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h base/credential_files.h \
 base/path.h overlay/git/rules.h base/ignore.h
store/job/delivery_notes.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
store/job/state.h:
base/map.h:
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
base/credential_files.h:
base/path.h:
overlay/git/rules.h:
base/ignore.h:

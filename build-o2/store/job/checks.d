build-o2/store/job/checks.o: store/job/checks.c store/job/checks.h \
 config/resolved_agent.h config/config.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h config/job_spec.h \
 store/job/state.h base/map.h overlay/view.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h store/job/conversation.h \
 store/job/recovery_state.h store/job/saved_work.h overlay/overlay.h \
 store/job/usage.h store/memory/view.h overlay/project_files.h \
 store/memory/memory.h store/store.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 config/secret_cache.h
store/job/checks.h:
config/resolved_agent.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/job_spec.h:
store/job/state.h:
base/map.h:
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
config/secret_cache.h:

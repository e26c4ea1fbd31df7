build-o2/store/batches.o: store/batches.c store/batches.h config/config.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 store/store.h base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 base/clock.h base/log.h config/secret_cache.h store/audit.h \
 store/inbox_type.h store/job/spec.h config/job_spec.h \
 config/resolved_agent.h store/job/summary.h store/job/state.h \
 overlay/view.h overlay/tree.h base/limits.h store/job/conversation.h \
 store/job/recovery_state.h store/job/saved_work.h overlay/overlay.h \
 store/job/usage.h store/memory/view.h overlay/project_files.h \
 store/memory/memory.h
store/batches.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
store/store.h:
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
base/log.h:
config/secret_cache.h:
store/audit.h:
store/inbox_type.h:
store/job/spec.h:
config/job_spec.h:
config/resolved_agent.h:
store/job/summary.h:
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

build-o2/actors/service/batches.o: actors/service/batches.c \
 store/batches.h config/config.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h store/store.h base/map.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 actors/job/project/known_secrets.h overlay/withhold.h base/ignore.h \
 actors/service/internal.h actors/service/service.h \
 actors/service/operations.h config/job_spec.h store/users.h \
 store/memory/memory.h overlay/tree.h base/limits.h \
 actors/service/job_spec.h config/resolved_agent.h store/job/spec.h \
 store/job/summary.h store/job/state.h overlay/view.h \
 store/job/conversation.h store/job/recovery_state.h \
 store/job/saved_work.h overlay/overlay.h store/job/usage.h \
 store/memory/view.h overlay/project_files.h store/job_access.h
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
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
actors/job/project/known_secrets.h:
overlay/withhold.h:
base/ignore.h:
actors/service/internal.h:
actors/service/service.h:
actors/service/operations.h:
config/job_spec.h:
store/users.h:
store/memory/memory.h:
overlay/tree.h:
base/limits.h:
actors/service/job_spec.h:
config/resolved_agent.h:
store/job/spec.h:
store/job/summary.h:
store/job/state.h:
overlay/view.h:
store/job/conversation.h:
store/job/recovery_state.h:
store/job/saved_work.h:
overlay/overlay.h:
store/job/usage.h:
store/memory/view.h:
overlay/project_files.h:
store/job_access.h:

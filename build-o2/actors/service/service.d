build-o2/actors/service/service.o: actors/service/service.c \
 actors/service/internal.h actors/service/service.h \
 actors/service/operations.h config/config.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h config/job_spec.h store/users.h \
 store/store.h base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h store/memory/memory.h \
 overlay/tree.h base/limits.h store/job/summary.h store/job/state.h \
 overlay/view.h store/job/conversation.h store/job/recovery_state.h \
 store/job/saved_work.h overlay/overlay.h store/job/usage.h \
 store/memory/view.h overlay/project_files.h store/job_access.h \
 store/permissions.h
actors/service/internal.h:
actors/service/service.h:
actors/service/operations.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/job_spec.h:
store/users.h:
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
store/memory/memory.h:
overlay/tree.h:
base/limits.h:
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
store/permissions.h:

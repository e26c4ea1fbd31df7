build-o2/actors/service/jobs.o: actors/service/jobs.c \
 actors/publish/publish.h config/config.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h store/job/state.h base/map.h \
 config/job_spec.h overlay/view.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h store/job/conversation.h \
 store/job/recovery_state.h store/job/saved_work.h overlay/overlay.h \
 store/job/usage.h store/memory/view.h overlay/project_files.h \
 store/memory/memory.h store/store.h store/db/database.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h \
 actors/scheduler/remove_job.h actors/service/internal.h \
 actors/service/service.h actors/service/operations.h store/users.h \
 base/log.h base/text.h store/job/export.h store/job/summary.h \
 store/job_access.h
actors/publish/publish.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
store/job/state.h:
base/map.h:
config/job_spec.h:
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
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
actors/scheduler/remove_job.h:
actors/service/internal.h:
actors/service/service.h:
actors/service/operations.h:
store/users.h:
base/log.h:
base/text.h:
store/job/export.h:
store/job/summary.h:
store/job_access.h:

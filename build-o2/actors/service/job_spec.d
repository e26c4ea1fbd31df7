build-o2/actors/service/job_spec.o: actors/service/job_spec.c \
 actors/service/job_spec.h actors/service/service.h \
 actors/service/operations.h config/config.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h config/job_spec.h store/users.h \
 store/store.h base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h \
 actors/job/prompt/instructions.h overlay/project_files.h overlay/view.h \
 overlay/tree.h base/limits.h store/memory/view.h store/memory/memory.h \
 actors/service/internal.h base/path.h config/resolved_agent.h \
 overlay/git/worktree.h overlay/inputs.h store/job/follow_up.h \
 store/job/state.h store/job/conversation.h store/job/recovery_state.h \
 store/job/saved_work.h overlay/overlay.h store/job/usage.h \
 store/job/spec.h store/permissions.h
actors/service/job_spec.h:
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
actors/job/prompt/instructions.h:
overlay/project_files.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
store/memory/view.h:
store/memory/memory.h:
actors/service/internal.h:
base/path.h:
config/resolved_agent.h:
overlay/git/worktree.h:
overlay/inputs.h:
store/job/follow_up.h:
store/job/state.h:
store/job/conversation.h:
store/job/recovery_state.h:
store/job/saved_work.h:
overlay/overlay.h:
store/job/usage.h:
store/job/spec.h:
store/permissions.h:

build-o2/actors/service/job_control.o: actors/service/job_control.c \
 actors/service/internal.h actors/service/service.h \
 actors/service/operations.h config/config.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h config/job_spec.h store/users.h \
 store/store.h base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h store/memory/memory.h \
 overlay/tree.h base/limits.h store/audit.h store/inbox.h \
 store/inbox_type.h store/job/approval.h store/job/spec.h \
 config/resolved_agent.h store/job_access.h store/permissions.h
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
store/audit.h:
store/inbox.h:
store/inbox_type.h:
store/job/approval.h:
store/job/spec.h:
config/resolved_agent.h:
store/job_access.h:
store/permissions.h:

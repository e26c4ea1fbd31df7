build-o2/actors/service/skills.o: actors/service/skills.c \
 store/memory/skills.h overlay/project_files.h overlay/view.h \
 overlay/tree.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/limits.h overlay/blobs.h base/hash.h \
 actors/service/internal.h actors/service/service.h \
 actors/service/operations.h config/config.h config/job_spec.h \
 store/users.h store/store.h base/map.h store/db/database.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h store/memory/memory.h \
 base/front_matter.h base/path.h base/text.h
store/memory/skills.h:
overlay/project_files.h:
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
actors/service/internal.h:
actors/service/service.h:
actors/service/operations.h:
config/config.h:
config/job_spec.h:
store/users.h:
store/store.h:
base/map.h:
store/db/database.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
store/memory/memory.h:
base/front_matter.h:
base/path.h:
base/text.h:

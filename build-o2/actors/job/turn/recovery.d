build-o2/actors/job/turn/recovery.o: actors/job/turn/recovery.c \
 actors/job/turn/recovery.h actors/model/request.h \
 actors/model/model_config.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h config/model_family.h store/job/conversation.h \
 store/job/state.h base/map.h config/job_spec.h overlay/view.h \
 overlay/tree.h base/limits.h overlay/blobs.h base/hash.h \
 store/job/recovery_state.h store/job/saved_work.h overlay/overlay.h \
 store/job/usage.h store/memory/view.h overlay/project_files.h \
 store/memory/memory.h store/store.h store/db/database.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h \
 actors/job/turn/compaction.h store/job/recovery_edits.h
actors/job/turn/recovery.h:
actors/model/request.h:
actors/model/model_config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/model_family.h:
store/job/conversation.h:
store/job/state.h:
base/map.h:
config/job_spec.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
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
actors/job/turn/compaction.h:
store/job/recovery_edits.h:

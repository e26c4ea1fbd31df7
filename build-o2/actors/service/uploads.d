build-o2/actors/service/uploads.o: actors/service/uploads.c \
 actors/job/project/known_secrets.h config/config.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h overlay/withhold.h \
 base/ignore.h actors/service/internal.h actors/service/service.h \
 actors/service/operations.h config/job_spec.h store/users.h \
 store/store.h base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h store/memory/memory.h \
 overlay/tree.h base/limits.h actors/service/upload_checkout.h \
 base/path.h config/secret_cache.h overlay/view.h store/uploads.h
actors/job/project/known_secrets.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/withhold.h:
base/ignore.h:
actors/service/internal.h:
actors/service/service.h:
actors/service/operations.h:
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
actors/service/upload_checkout.h:
base/path.h:
config/secret_cache.h:
overlay/view.h:
store/uploads.h:

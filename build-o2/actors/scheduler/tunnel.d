build-o2/actors/scheduler/tunnel.o: actors/scheduler/tunnel.c \
 actors/scheduler/tunnel.h actors/job/job.h actors/events/bus.h \
 actors/runtime/actor.h base/error.h base/alloc.h base/map.h \
 store/store.h base/json.h base/strlist.h base/buf.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 config/config.h config/job_spec.h overlay/view.h overlay/tree.h \
 base/limits.h store/inbox_type.h store/job/usage.h \
 actors/scheduler/tunnel_cipher.h base/clock.h base/file.h base/log.h
actors/scheduler/tunnel.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
store/store.h:
base/json.h:
base/strlist.h:
base/buf.h:
overlay/blobs.h:
base/hash.h:
store/db/database.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
config/config.h:
config/job_spec.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
store/inbox_type.h:
store/job/usage.h:
actors/scheduler/tunnel_cipher.h:
base/clock.h:
base/file.h:
base/log.h:

build-o2/actors/log_writer/log_writer.o: actors/log_writer/log_writer.c \
 actors/log_writer/log_writer.h actors/events/bus.h \
 actors/runtime/actor.h base/error.h base/alloc.h base/map.h \
 store/store.h base/json.h base/strlist.h base/buf.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 base/log.h store/audit.h store/inbox.h store/inbox_type.h
actors/log_writer/log_writer.h:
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
base/log.h:
store/audit.h:
store/inbox.h:
store/inbox_type.h:

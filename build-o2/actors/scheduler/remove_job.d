build-o2/actors/scheduler/remove_job.o: actors/scheduler/remove_job.c \
 actors/scheduler/remove_job.h store/store.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/map.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 actors/vm/operations.h actors/vm/record.h overlay/tree.h base/limits.h \
 vm/driver.h vm/bootstrap.h vm/guest_program.h vm/stream.h base/clock.h \
 base/file.h base/log.h store/audit.h store/expiry.h
actors/scheduler/remove_job.h:
store/store.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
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
actors/vm/operations.h:
actors/vm/record.h:
overlay/tree.h:
base/limits.h:
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
base/clock.h:
base/file.h:
base/log.h:
store/audit.h:
store/expiry.h:

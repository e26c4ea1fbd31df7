build-o2/actors/vm/listing.o: actors/vm/listing.c actors/vm/listing.h \
 store/store.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 actors/vm/record.h overlay/tree.h base/limits.h base/log.h \
 store/job_access.h vm/driver.h vm/bootstrap.h vm/guest_program.h \
 vm/stream.h
actors/vm/listing.h:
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
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
actors/vm/record.h:
overlay/tree.h:
base/limits.h:
base/log.h:
store/job_access.h:
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:

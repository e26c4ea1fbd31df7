build-o2/cli/commands/vm.o: cli/commands/vm.c actors/vm/home_server.h \
 actors/vm/record.h overlay/tree.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/limits.h overlay/blobs.h base/hash.h \
 store/store.h base/map.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h actors/vm/operations.h \
 vm/driver.h vm/bootstrap.h vm/guest_program.h vm/stream.h \
 cli/client/client.h actors/service/operations.h cli/context.h \
 actors/job/job.h actors/events/bus.h actors/runtime/actor.h \
 config/config.h config/job_spec.h overlay/view.h store/inbox_type.h \
 store/job/usage.h cli/command.h cli/commands/table.h cli/ui/console.h \
 cli/ui/table.h
actors/vm/home_server.h:
actors/vm/record.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
store/store.h:
base/map.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
actors/vm/operations.h:
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
cli/client/client.h:
actors/service/operations.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
config/config.h:
config/job_spec.h:
overlay/view.h:
store/inbox_type.h:
store/job/usage.h:
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:
cli/ui/table.h:

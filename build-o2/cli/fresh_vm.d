build-o2/cli/fresh_vm.o: cli/fresh_vm.c cli/fresh_vm.h actors/vm/vm.h \
 actors/runtime/actor.h base/error.h base/alloc.h base/map.h \
 actors/vm/record.h overlay/tree.h base/json.h base/strlist.h base/buf.h \
 base/limits.h overlay/blobs.h base/hash.h store/store.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/job_status.h \
 store/locks.h overlay/view.h store/memory/view.h overlay/project_files.h \
 store/memory/memory.h vm/protocol.h cli/context.h actors/job/job.h \
 actors/events/bus.h config/config.h config/job_spec.h store/inbox_type.h \
 store/job/usage.h cli/command.h cli/commands/table.h cli/ui/console.h
cli/fresh_vm.h:
actors/vm/vm.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
actors/vm/record.h:
overlay/tree.h:
base/json.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
store/store.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
overlay/view.h:
store/memory/view.h:
overlay/project_files.h:
store/memory/memory.h:
vm/protocol.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
config/config.h:
config/job_spec.h:
store/inbox_type.h:
store/job/usage.h:
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:

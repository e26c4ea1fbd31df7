build-o2/cli/client/http/attend_batch.o: cli/client/http/attend_batch.c \
 base/clock.h base/path.h base/buf.h base/alloc.h cli/batch/batch.h \
 cli/batch/file.h base/map.h store/job_status.h base/json.h base/error.h \
 base/strlist.h cli/client/client.h actors/service/operations.h \
 cli/context.h actors/job/job.h actors/events/bus.h \
 actors/runtime/actor.h store/store.h overlay/blobs.h base/hash.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/locks.h \
 config/config.h config/job_spec.h overlay/view.h overlay/tree.h \
 base/limits.h store/inbox_type.h store/job/usage.h cli/command.h \
 cli/commands/table.h cli/ui/console.h cli/batch/results.h \
 cli/client/http/internal.h cli/client/http/server_link.h \
 cli/client/transport.h cli/client/job.h cli/ui/terminal.h
base/clock.h:
base/path.h:
base/buf.h:
base/alloc.h:
cli/batch/batch.h:
cli/batch/file.h:
base/map.h:
store/job_status.h:
base/json.h:
base/error.h:
base/strlist.h:
cli/client/client.h:
actors/service/operations.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
store/store.h:
overlay/blobs.h:
base/hash.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/locks.h:
config/config.h:
config/job_spec.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
store/inbox_type.h:
store/job/usage.h:
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:
cli/batch/results.h:
cli/client/http/internal.h:
cli/client/http/server_link.h:
cli/client/transport.h:
cli/client/job.h:
cli/ui/terminal.h:

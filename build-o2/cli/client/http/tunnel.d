build-o2/cli/client/http/tunnel.o: cli/client/http/tunnel.c \
 actors/broker/http_reader.h base/buf.h base/alloc.h base/error.h \
 actors/server/routes.h actors/service/service.h \
 actors/service/operations.h config/config.h base/json.h base/strlist.h \
 config/job_spec.h store/users.h store/store.h base/map.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h base/clock.h \
 base/file.h cli/client/http/internal.h cli/client/http/server_link.h \
 cli/client/transport.h cli/client/job.h cli/client/client.h \
 cli/context.h actors/job/job.h actors/events/bus.h \
 actors/runtime/actor.h overlay/view.h overlay/tree.h base/limits.h \
 store/inbox_type.h store/job/usage.h cli/command.h cli/commands/table.h \
 cli/ui/console.h cli/ui/terminal.h
actors/broker/http_reader.h:
base/buf.h:
base/alloc.h:
base/error.h:
actors/server/routes.h:
actors/service/service.h:
actors/service/operations.h:
config/config.h:
base/json.h:
base/strlist.h:
config/job_spec.h:
store/users.h:
store/store.h:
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
base/clock.h:
base/file.h:
cli/client/http/internal.h:
cli/client/http/server_link.h:
cli/client/transport.h:
cli/client/job.h:
cli/client/client.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
store/inbox_type.h:
store/job/usage.h:
cli/command.h:
cli/commands/table.h:
cli/ui/console.h:
cli/ui/terminal.h:

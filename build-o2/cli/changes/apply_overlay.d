build-o2/cli/changes/apply_overlay.o: cli/changes/apply_overlay.c \
 cli/changes/apply_overlay.h actors/publish/delivery_checks.h \
 config/config.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h overlay/overlay.h overlay/view.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h cli/command.h base/map.h \
 cli/commands/table.h store/job_status.h overlay/apply.h \
 overlay/memory_blobs.h overlay/pathspec.h base/file.h base/log.h \
 base/path.h cli/client/http/server_link.h cli/client/transport.h \
 cli/client/job.h cli/client/client.h actors/service/operations.h \
 cli/context.h actors/job/job.h actors/events/bus.h \
 actors/runtime/actor.h store/store.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/locks.h config/job_spec.h \
 store/inbox_type.h store/job/usage.h cli/ui/console.h cli/ui/terminal.h \
 cli/confine/confinement.h base/spawner.h cli/ui/job_report.h \
 overlay/receipt.h
cli/changes/apply_overlay.h:
actors/publish/delivery_checks.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
cli/command.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
overlay/apply.h:
overlay/memory_blobs.h:
overlay/pathspec.h:
base/file.h:
base/log.h:
base/path.h:
cli/client/http/server_link.h:
cli/client/transport.h:
cli/client/job.h:
cli/client/client.h:
actors/service/operations.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
store/store.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/locks.h:
config/job_spec.h:
store/inbox_type.h:
store/job/usage.h:
cli/ui/console.h:
cli/ui/terminal.h:
cli/confine/confinement.h:
base/spawner.h:
cli/ui/job_report.h:
overlay/receipt.h:

build-o2/cli/main.o: cli/main.c actors/tools/sql/sql.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/confine.h \
 base/log.h base/spawner.h base/text.h cli/client/client.h \
 actors/service/operations.h cli/context.h actors/job/job.h \
 actors/events/bus.h actors/runtime/actor.h base/map.h store/store.h \
 overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 config/config.h config/job_spec.h overlay/view.h overlay/tree.h \
 base/limits.h store/inbox_type.h store/job/usage.h cli/command.h \
 cli/commands/table.h cli/ui/console.h cli/confine/confinement.h \
 cli/version.h config/secret_cache.h image/image.h \
 vm/drivers/local/box_scan.h
actors/tools/sql/sql.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/confine.h:
base/log.h:
base/spawner.h:
base/text.h:
cli/client/client.h:
actors/service/operations.h:
cli/context.h:
actors/job/job.h:
actors/events/bus.h:
actors/runtime/actor.h:
base/map.h:
store/store.h:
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
cli/confine/confinement.h:
cli/version.h:
config/secret_cache.h:
image/image.h:
vm/drivers/local/box_scan.h:

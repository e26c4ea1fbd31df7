build-o2/cli/user_instructions.o: cli/user_instructions.c \
 cli/user_instructions.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h actors/job/prompt/instructions.h base/map.h \
 overlay/project_files.h overlay/view.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h store/memory/view.h store/memory/memory.h \
 store/store.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h base/file.h \
 base/markdown.h base/path.h cli/command.h cli/commands/table.h
cli/user_instructions.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
actors/job/prompt/instructions.h:
base/map.h:
overlay/project_files.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
store/memory/view.h:
store/memory/memory.h:
store/store.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
base/file.h:
base/markdown.h:
base/path.h:
cli/command.h:
cli/commands/table.h:

build-o2/cli/changes/destination.o: cli/changes/destination.c \
 cli/changes/destination.h cli/command.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/map.h cli/commands/table.h \
 store/job_status.h base/file.h base/path.h overlay/git/run.h \
 base/spawner.h overlay/git/worktree.h overlay/inputs.h
cli/changes/destination.h:
cli/command.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
base/file.h:
base/path.h:
overlay/git/run.h:
base/spawner.h:
overlay/git/worktree.h:
overlay/inputs.h:

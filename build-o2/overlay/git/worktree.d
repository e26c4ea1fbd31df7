build-o2/overlay/git/worktree.o: overlay/git/worktree.c \
 overlay/git/worktree.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/map.h overlay/inputs.h base/log.h \
 base/path.h overlay/git/worktree_internal.h overlay/git/run.h \
 base/spawner.h overlay/git/worktree_settings.h
overlay/git/worktree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/map.h:
overlay/inputs.h:
base/log.h:
base/path.h:
overlay/git/worktree_internal.h:
overlay/git/run.h:
base/spawner.h:
overlay/git/worktree_settings.h:

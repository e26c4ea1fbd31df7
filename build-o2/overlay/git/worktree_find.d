build-o2/overlay/git/worktree_find.o: overlay/git/worktree_find.c \
 base/log.h base/error.h base/alloc.h base/path.h base/buf.h \
 overlay/git/worktree_internal.h overlay/git/run.h base/json.h \
 base/strlist.h base/spawner.h overlay/git/worktree.h base/map.h \
 overlay/inputs.h
base/log.h:
base/error.h:
base/alloc.h:
base/path.h:
base/buf.h:
overlay/git/worktree_internal.h:
overlay/git/run.h:
base/json.h:
base/strlist.h:
base/spawner.h:
overlay/git/worktree.h:
base/map.h:
overlay/inputs.h:

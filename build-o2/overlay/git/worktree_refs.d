build-o2/overlay/git/worktree_refs.o: overlay/git/worktree_refs.c \
 base/log.h base/error.h base/alloc.h overlay/git/worktree_internal.h \
 overlay/git/run.h base/json.h base/strlist.h base/buf.h base/spawner.h \
 overlay/git/worktree.h base/map.h overlay/inputs.h
base/log.h:
base/error.h:
base/alloc.h:
overlay/git/worktree_internal.h:
overlay/git/run.h:
base/json.h:
base/strlist.h:
base/buf.h:
base/spawner.h:
overlay/git/worktree.h:
base/map.h:
overlay/inputs.h:

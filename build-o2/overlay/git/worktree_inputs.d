build-o2/overlay/git/worktree_inputs.o: overlay/git/worktree_inputs.c \
 base/path.h base/buf.h base/alloc.h overlay/fields.h base/strlist.h \
 overlay/git/worktree_internal.h overlay/git/run.h base/json.h \
 base/error.h base/spawner.h overlay/git/worktree.h base/map.h \
 overlay/inputs.h overlay/stamp.h base/clock.h
base/path.h:
base/buf.h:
base/alloc.h:
overlay/fields.h:
base/strlist.h:
overlay/git/worktree_internal.h:
overlay/git/run.h:
base/json.h:
base/error.h:
base/spawner.h:
overlay/git/worktree.h:
base/map.h:
overlay/inputs.h:
overlay/stamp.h:
base/clock.h:

build-o2/overlay/git/worktree_settings.o: overlay/git/worktree_settings.c \
 overlay/git/worktree_settings.h overlay/git/run.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/spawner.h \
 overlay/git/worktree.h base/map.h overlay/inputs.h base/file.h \
 base/path.h overlay/fields.h overlay/git/subfolder_rules.h \
 overlay/git/worktree_internal.h
overlay/git/worktree_settings.h:
overlay/git/run.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/spawner.h:
overlay/git/worktree.h:
base/map.h:
overlay/inputs.h:
base/file.h:
base/path.h:
overlay/fields.h:
overlay/git/subfolder_rules.h:
overlay/git/worktree_internal.h:

build-o2/actors/service/upload_checkout.o: \
 actors/service/upload_checkout.c actors/service/upload_checkout.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 config/job_spec.h base/path.h base/text.h \
 overlay/git/worktree_settings.h overlay/git/run.h base/spawner.h \
 overlay/git/worktree.h base/map.h overlay/inputs.h
actors/service/upload_checkout.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/job_spec.h:
base/path.h:
base/text.h:
overlay/git/worktree_settings.h:
overlay/git/run.h:
base/spawner.h:
overlay/git/worktree.h:
base/map.h:
overlay/inputs.h:

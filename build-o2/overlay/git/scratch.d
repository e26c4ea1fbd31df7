build-o2/overlay/git/scratch.o: overlay/git/scratch.c \
 overlay/git/scratch.h overlay/git/run.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/spawner.h base/file.h \
 base/path.h
overlay/git/scratch.h:
overlay/git/run.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/spawner.h:
base/file.h:
base/path.h:

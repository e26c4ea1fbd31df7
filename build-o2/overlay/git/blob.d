build-o2/overlay/git/blob.o: overlay/git/blob.c overlay/git/blob.h \
 base/buf.h base/alloc.h overlay/git/run.h base/json.h base/error.h \
 base/strlist.h base/spawner.h
overlay/git/blob.h:
base/buf.h:
base/alloc.h:
overlay/git/run.h:
base/json.h:
base/error.h:
base/strlist.h:
base/spawner.h:

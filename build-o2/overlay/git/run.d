build-o2/overlay/git/run.o: overlay/git/run.c overlay/git/run.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/spawner.h base/file.h
overlay/git/run.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/spawner.h:
base/file.h:

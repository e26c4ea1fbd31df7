build-o2/overlay/git/config.o: overlay/git/config.c overlay/git/run.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/spawner.h
overlay/git/run.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/spawner.h:

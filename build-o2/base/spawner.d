build-o2/base/spawner.o: base/spawner.c base/spawner.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/clock.h base/fd_passing.h \
 base/file.h
base/spawner.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/clock.h:
base/fd_passing.h:
base/file.h:

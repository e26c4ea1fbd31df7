build-o2/base/path.o: base/path.c base/path.h base/buf.h base/alloc.h \
 base/limits.h base/strlist.h
base/path.h:
base/buf.h:
base/alloc.h:
base/limits.h:
base/strlist.h:

build-o2/guest-objects/base/file.o: base/file.c base/file.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/limits.h base/path.h
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
base/path.h:

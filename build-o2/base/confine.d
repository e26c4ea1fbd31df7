build-o2/base/confine.o: base/confine.c base/confine.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/file.h base/path.h \
 base/seccomp_filter.h
base/confine.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/file.h:
base/path.h:
base/seccomp_filter.h:

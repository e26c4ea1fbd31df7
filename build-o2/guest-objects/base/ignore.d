build-o2/guest-objects/base/ignore.o: base/ignore.c base/ignore.h \
 base/strlist.h base/buf.h base/alloc.h base/file.h base/error.h \
 base/path.h base/wildcard.h
base/ignore.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/path.h:
base/wildcard.h:

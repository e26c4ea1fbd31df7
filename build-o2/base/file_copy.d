build-o2/base/file_copy.o: base/file_copy.c base/file_copy.h base/alloc.h \
 base/file.h base/error.h base/strlist.h base/buf.h base/map.h
base/file_copy.h:
base/alloc.h:
base/file.h:
base/error.h:
base/strlist.h:
base/buf.h:
base/map.h:

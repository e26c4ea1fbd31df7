build-o2/actors/tools/files/file_filter.o: \
 actors/tools/files/file_filter.c actors/tools/files/file_filter.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/path.h base/wildcard.h
actors/tools/files/file_filter.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/path.h:
base/wildcard.h:

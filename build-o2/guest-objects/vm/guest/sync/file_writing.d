build-o2/guest-objects/vm/guest/sync/file_writing.o: \
 vm/guest/sync/file_writing.c base/file.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/map.h base/path.h vm/file_requests.h \
 vm/guest/sync/file_access.h vm/protocol.h
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/map.h:
base/path.h:
vm/file_requests.h:
vm/guest/sync/file_access.h:
vm/protocol.h:

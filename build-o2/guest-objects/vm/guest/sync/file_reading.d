build-o2/guest-objects/vm/guest/sync/file_reading.o: \
 vm/guest/sync/file_reading.c base/clock.h base/file.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/limits.h base/path.h \
 base/wildcard.h vm/file_requests.h vm/guest/shell.h \
 vm/guest/sync/file_access.h vm/protocol.h
base/clock.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
base/path.h:
base/wildcard.h:
vm/file_requests.h:
vm/guest/shell.h:
vm/guest/sync/file_access.h:
vm/protocol.h:

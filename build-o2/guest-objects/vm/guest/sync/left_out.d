build-o2/guest-objects/vm/guest/sync/left_out.o: vm/guest/sync/left_out.c \
 vm/guest/sync/left_out.h vm/protocol.h base/strlist.h base/buf.h \
 base/alloc.h base/file.h base/error.h base/ignore.h base/map.h \
 base/path.h vm/guest/guest.h
vm/guest/sync/left_out.h:
vm/protocol.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/ignore.h:
base/map.h:
base/path.h:
vm/guest/guest.h:

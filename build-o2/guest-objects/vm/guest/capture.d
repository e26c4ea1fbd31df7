build-o2/guest-objects/vm/guest/capture.o: vm/guest/capture.c \
 vm/guest/capture.h base/buf.h base/alloc.h base/file.h base/error.h \
 base/strlist.h vm/guest/guest.h vm/protocol.h
vm/guest/capture.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/strlist.h:
vm/guest/guest.h:
vm/protocol.h:

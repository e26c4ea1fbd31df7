build-o2/vm/guest_connection.o: vm/guest_connection.c \
 vm/guest_connection.h vm/protocol.h base/strlist.h base/buf.h \
 base/alloc.h vm/stream.h base/error.h
vm/guest_connection.h:
vm/protocol.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
vm/stream.h:
base/error.h:

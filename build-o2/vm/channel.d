build-o2/vm/channel.o: vm/channel.c vm/channel.h vm/protocol.h \
 base/strlist.h base/buf.h base/alloc.h base/file.h base/error.h
vm/channel.h:
vm/protocol.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:

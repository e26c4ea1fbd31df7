build-o2/vm/protocol.o: vm/protocol.c vm/protocol.h base/strlist.h \
 base/buf.h base/alloc.h
vm/protocol.h:
base/strlist.h:
base/buf.h:
base/alloc.h:

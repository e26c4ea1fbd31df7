build-o2/vm/bootstrap.o: vm/bootstrap.c vm/bootstrap.h base/strlist.h \
 base/buf.h base/alloc.h vm/guest_program.h vm/stream.h base/error.h \
 base/limits.h base/text.h vm/protocol.h
vm/bootstrap.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
vm/guest_program.h:
vm/stream.h:
base/error.h:
base/limits.h:
base/text.h:
vm/protocol.h:

build-o2/vm/stream.o: vm/stream.c vm/stream.h base/error.h base/alloc.h \
 base/clock.h base/file.h base/strlist.h base/buf.h
vm/stream.h:
base/error.h:
base/alloc.h:
base/clock.h:
base/file.h:
base/strlist.h:
base/buf.h:

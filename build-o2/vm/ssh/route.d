build-o2/vm/ssh/route.o: vm/ssh/route.c vm/ssh/route.h vm/stream.h \
 base/error.h base/alloc.h vm/ssh/config.h vm/ssh/ssh.h base/strlist.h \
 base/buf.h
vm/ssh/route.h:
vm/stream.h:
base/error.h:
base/alloc.h:
vm/ssh/config.h:
vm/ssh/ssh.h:
base/strlist.h:
base/buf.h:

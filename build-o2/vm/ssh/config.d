build-o2/vm/ssh/config.o: vm/ssh/config.c vm/ssh/config.h vm/ssh/ssh.h \
 base/strlist.h base/buf.h base/alloc.h vm/stream.h base/error.h \
 base/clock.h base/path.h base/spawner.h base/text.h
vm/ssh/config.h:
vm/ssh/ssh.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
vm/stream.h:
base/error.h:
base/clock.h:
base/path.h:
base/spawner.h:
base/text.h:

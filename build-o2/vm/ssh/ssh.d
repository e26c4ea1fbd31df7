build-o2/vm/ssh/ssh.o: vm/ssh/ssh.c vm/ssh/ssh.h base/strlist.h \
 base/buf.h base/alloc.h vm/stream.h base/error.h vm/ssh/key.h \
 vm/ssh/known_hosts.h
vm/ssh/ssh.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
vm/stream.h:
base/error.h:
vm/ssh/key.h:
vm/ssh/known_hosts.h:

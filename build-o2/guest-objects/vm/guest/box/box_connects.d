build-o2/guest-objects/vm/guest/box/box_connects.o: \
 vm/guest/box/box_connects.c vm/guest/box/box_connects.h \
 vm/guest/box/box_supervisor.h base/alloc.h base/file.h base/error.h \
 base/strlist.h base/buf.h vm/box/box_layout.h vm/guest/box/box_dns.h \
 vm/protocol.h
vm/guest/box/box_connects.h:
vm/guest/box/box_supervisor.h:
base/alloc.h:
base/file.h:
base/error.h:
base/strlist.h:
base/buf.h:
vm/box/box_layout.h:
vm/guest/box/box_dns.h:
vm/protocol.h:

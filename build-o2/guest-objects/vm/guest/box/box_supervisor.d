build-o2/guest-objects/vm/guest/box/box_supervisor.o: \
 vm/guest/box/box_supervisor.c vm/guest/box/box_supervisor.h base/alloc.h \
 base/file.h base/error.h base/strlist.h base/buf.h \
 vm/guest/box/box_connects.h vm/guest/box/box_dns.h \
 vm/guest/box/box_filter.h vm/guest/box/box_renames.h vm/guest/guest.h \
 vm/protocol.h
vm/guest/box/box_supervisor.h:
base/alloc.h:
base/file.h:
base/error.h:
base/strlist.h:
base/buf.h:
vm/guest/box/box_connects.h:
vm/guest/box/box_dns.h:
vm/guest/box/box_filter.h:
vm/guest/box/box_renames.h:
vm/guest/guest.h:
vm/protocol.h:

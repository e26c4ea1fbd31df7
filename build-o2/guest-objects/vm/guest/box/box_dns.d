build-o2/guest-objects/vm/guest/box/box_dns.o: vm/guest/box/box_dns.c \
 vm/guest/box/box_dns.h base/file.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/map.h
vm/guest/box/box_dns.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/map.h:

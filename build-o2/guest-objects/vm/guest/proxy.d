build-o2/guest-objects/vm/guest/proxy.o: vm/guest/proxy.c \
 vm/guest/proxy.h vm/protocol.h base/strlist.h base/buf.h base/alloc.h \
 base/file.h base/error.h vm/box/box_layout.h vm/guest/guest.h \
 vm/guest/java_trust.h
vm/guest/proxy.h:
vm/protocol.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
vm/box/box_layout.h:
vm/guest/guest.h:
vm/guest/java_trust.h:

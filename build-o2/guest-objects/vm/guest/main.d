build-o2/guest-objects/vm/guest/main.o: vm/guest/main.c \
 vm/guest/box/host_box.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h vm/guest/guest.h vm/protocol.h vm/guest/limits/limits.h \
 vm/box/box_layout.h
vm/guest/box/host_box.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
vm/guest/guest.h:
vm/protocol.h:
vm/guest/limits/limits.h:
vm/box/box_layout.h:

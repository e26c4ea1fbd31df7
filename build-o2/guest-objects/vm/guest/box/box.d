build-o2/guest-objects/vm/guest/box/box.o: vm/guest/box/box.c \
 base/clock.h vm/box/box_layout.h vm/guest/box/box_connects.h \
 vm/guest/box/box_supervisor.h base/alloc.h vm/guest/box/box_mounts.h \
 vm/guest/guest.h base/error.h vm/protocol.h base/strlist.h base/buf.h \
 vm/guest/limits/limits.h
base/clock.h:
vm/box/box_layout.h:
vm/guest/box/box_connects.h:
vm/guest/box/box_supervisor.h:
base/alloc.h:
vm/guest/box/box_mounts.h:
vm/guest/guest.h:
base/error.h:
vm/protocol.h:
base/strlist.h:
base/buf.h:
vm/guest/limits/limits.h:

build-o2/guest-objects/vm/guest/limits/limits.o: vm/guest/limits/limits.c \
 vm/guest/limits/limits.h base/error.h base/alloc.h vm/box/box_layout.h \
 base/file.h base/strlist.h base/buf.h base/path.h vm/box/box_cgroup.h \
 vm/guest/box/box_filter.h vm/guest/guest.h vm/protocol.h \
 vm/guest/limits/watchdog.h
vm/guest/limits/limits.h:
base/error.h:
base/alloc.h:
vm/box/box_layout.h:
base/file.h:
base/strlist.h:
base/buf.h:
base/path.h:
vm/box/box_cgroup.h:
vm/guest/box/box_filter.h:
vm/guest/guest.h:
vm/protocol.h:
vm/guest/limits/watchdog.h:

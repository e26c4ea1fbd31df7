build-o2/guest-objects/vm/guest/box/host_box.o: vm/guest/box/host_box.c \
 vm/guest/box/host_box.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/file.h vm/box/box_cgroup.h vm/box/box_layout.h \
 vm/guest/guest.h vm/protocol.h vm/guest/limits/limits.h
vm/guest/box/host_box.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/file.h:
vm/box/box_cgroup.h:
vm/box/box_layout.h:
vm/guest/guest.h:
vm/protocol.h:
vm/guest/limits/limits.h:

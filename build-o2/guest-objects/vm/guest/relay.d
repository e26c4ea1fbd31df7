build-o2/guest-objects/vm/guest/relay.o: vm/guest/relay.c \
 base/fd_passing.h base/file.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h vm/guest/box/host_box.h vm/guest/guest.h vm/protocol.h \
 vm/guest/limits/limits.h vm/box/box_layout.h
base/fd_passing.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
vm/guest/box/host_box.h:
vm/guest/guest.h:
vm/protocol.h:
vm/guest/limits/limits.h:
vm/box/box_layout.h:

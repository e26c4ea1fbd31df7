build-o2/guest-objects/vm/guest/box/host_bwrap_args.o: \
 vm/guest/box/host_bwrap_args.c base/file.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/path.h vm/box/box_layout.h \
 vm/box/box_system.h vm/guest/box/host_box.h vm/guest/guest.h \
 vm/protocol.h
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/path.h:
vm/box/box_layout.h:
vm/box/box_system.h:
vm/guest/box/host_box.h:
vm/guest/guest.h:
vm/protocol.h:

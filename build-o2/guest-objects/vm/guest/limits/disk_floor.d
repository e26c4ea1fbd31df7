build-o2/guest-objects/vm/guest/limits/disk_floor.o: \
 vm/guest/limits/disk_floor.c vm/guest/limits/disk_floor.h \
 vm/guest/limits/usage.h base/buf.h base/alloc.h base/clock.h base/file.h \
 base/error.h base/strlist.h vm/box/box_layout.h
vm/guest/limits/disk_floor.h:
vm/guest/limits/usage.h:
base/buf.h:
base/alloc.h:
base/clock.h:
base/file.h:
base/error.h:
base/strlist.h:
vm/box/box_layout.h:

build-o2/guest-objects/vm/guest/limits/watchdog.o: \
 vm/guest/limits/watchdog.c vm/guest/limits/watchdog.h \
 vm/guest/limits/limits.h base/error.h base/alloc.h vm/box/box_layout.h \
 base/clock.h base/file.h base/strlist.h base/buf.h vm/guest/guest.h \
 vm/protocol.h vm/guest/limits/disk_floor.h vm/guest/limits/usage.h \
 vm/guest/limits/limit_notes.h vm/guest/limits/usage_memory.h
vm/guest/limits/watchdog.h:
vm/guest/limits/limits.h:
base/error.h:
base/alloc.h:
vm/box/box_layout.h:
base/clock.h:
base/file.h:
base/strlist.h:
base/buf.h:
vm/guest/guest.h:
vm/protocol.h:
vm/guest/limits/disk_floor.h:
vm/guest/limits/usage.h:
vm/guest/limits/limit_notes.h:
vm/guest/limits/usage_memory.h:

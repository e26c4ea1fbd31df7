build-o2/guest-objects/vm/guest/qemu_watchdog.o: vm/guest/qemu_watchdog.c \
 base/clock.h vm/guest/guest.h base/error.h base/alloc.h vm/protocol.h \
 base/strlist.h base/buf.h vm/qemu_watchdog.h
base/clock.h:
vm/guest/guest.h:
base/error.h:
base/alloc.h:
vm/protocol.h:
base/strlist.h:
base/buf.h:
vm/qemu_watchdog.h:

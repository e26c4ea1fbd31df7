build-o2/guest-objects/vm/guest/reaper.o: vm/guest/reaper.c \
 vm/guest/reaper.h base/clock.h base/file.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h
vm/guest/reaper.h:
base/clock.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:

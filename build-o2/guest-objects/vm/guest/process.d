build-o2/guest-objects/vm/guest/process.o: vm/guest/process.c \
 vm/guest/process.h vm/guest/capture.h base/buf.h base/alloc.h \
 vm/protocol.h base/strlist.h base/clock.h base/file.h base/error.h \
 vm/guest/guest.h vm/guest/limits/limit_notes.h \
 vm/guest/prestarted_shell.h vm/guest/reaper.h vm/guest/shell.h \
 vm/guest/sync/file_access.h
vm/guest/process.h:
vm/guest/capture.h:
base/buf.h:
base/alloc.h:
vm/protocol.h:
base/strlist.h:
base/clock.h:
base/file.h:
base/error.h:
vm/guest/guest.h:
vm/guest/limits/limit_notes.h:
vm/guest/prestarted_shell.h:
vm/guest/reaper.h:
vm/guest/shell.h:
vm/guest/sync/file_access.h:

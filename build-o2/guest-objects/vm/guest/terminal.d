build-o2/guest-objects/vm/guest/terminal.o: vm/guest/terminal.c \
 vm/guest/terminal.h base/file.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/path.h vm/guest/guest.h vm/protocol.h vm/guest/reaper.h \
 vm/guest/shell.h
vm/guest/terminal.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/path.h:
vm/guest/guest.h:
vm/protocol.h:
vm/guest/reaper.h:
vm/guest/shell.h:

build-o2/guest-objects/vm/guest/prestarted_shell.o: \
 vm/guest/prestarted_shell.c vm/guest/prestarted_shell.h base/file.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h vm/guest/reaper.h \
 vm/guest/shell.h
vm/guest/prestarted_shell.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
vm/guest/reaper.h:
vm/guest/shell.h:

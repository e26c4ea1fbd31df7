build-o2/guest-objects/vm/guest/daemon.o: vm/guest/daemon.c base/clock.h \
 base/fd_passing.h base/file.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h vm/guest/call.h vm/protocol.h vm/guest/channels.h \
 vm/guest/guest.h vm/guest/prestarted_shell.h vm/guest/process.h \
 vm/guest/capture.h vm/guest/proxy.h vm/guest/reaper.h vm/guest/shell.h \
 vm/guest/sync/files.h vm/guest/sync/memory_sync.h \
 vm/guest/sync/tracker.h
base/clock.h:
base/fd_passing.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
vm/guest/call.h:
vm/protocol.h:
vm/guest/channels.h:
vm/guest/guest.h:
vm/guest/prestarted_shell.h:
vm/guest/process.h:
vm/guest/capture.h:
vm/guest/proxy.h:
vm/guest/reaper.h:
vm/guest/shell.h:
vm/guest/sync/files.h:
vm/guest/sync/memory_sync.h:
vm/guest/sync/tracker.h:

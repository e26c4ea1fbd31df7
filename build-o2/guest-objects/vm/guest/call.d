build-o2/guest-objects/vm/guest/call.o: vm/guest/call.c vm/guest/call.h \
 vm/protocol.h base/strlist.h base/buf.h base/alloc.h base/clock.h \
 base/file.h base/error.h base/path.h vm/guest/guest.h \
 vm/guest/prestarted_shell.h vm/guest/process.h vm/guest/capture.h \
 vm/guest/reaper.h vm/guest/sync/cache.h vm/guest/sync/files.h \
 vm/guest/sync/left_out.h vm/guest/sync/memory_sync.h \
 vm/guest/sync/repository.h base/ignore.h vm/guest/sync/tracker.h
vm/guest/call.h:
vm/protocol.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/clock.h:
base/file.h:
base/error.h:
base/path.h:
vm/guest/guest.h:
vm/guest/prestarted_shell.h:
vm/guest/process.h:
vm/guest/capture.h:
vm/guest/reaper.h:
vm/guest/sync/cache.h:
vm/guest/sync/files.h:
vm/guest/sync/left_out.h:
vm/guest/sync/memory_sync.h:
vm/guest/sync/repository.h:
base/ignore.h:
vm/guest/sync/tracker.h:

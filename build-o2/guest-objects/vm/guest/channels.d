build-o2/guest-objects/vm/guest/channels.o: vm/guest/channels.c \
 vm/guest/channels.h vm/protocol.h base/strlist.h base/buf.h base/alloc.h \
 vm/channel.h vm/guest/guest.h base/error.h vm/guest/proxy.h \
 vm/guest/sync/cache.h vm/guest/terminal.h
vm/guest/channels.h:
vm/protocol.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
vm/channel.h:
vm/guest/guest.h:
base/error.h:
vm/guest/proxy.h:
vm/guest/sync/cache.h:
vm/guest/terminal.h:

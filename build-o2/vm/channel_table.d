build-o2/vm/channel_table.o: vm/channel_table.c vm/channel_table.h \
 vm/guest_connection.h vm/protocol.h base/strlist.h base/buf.h \
 base/alloc.h vm/stream.h base/error.h vm/channel.h
vm/channel_table.h:
vm/guest_connection.h:
vm/protocol.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
vm/stream.h:
base/error.h:
vm/channel.h:

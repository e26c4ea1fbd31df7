build-o2/actors/job/vms/dropped.o: actors/job/vms/dropped.c \
 actors/job/vms/dropped.h base/strlist.h base/buf.h base/alloc.h \
 vm/protocol.h
actors/job/vms/dropped.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
vm/protocol.h:

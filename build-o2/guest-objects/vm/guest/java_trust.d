build-o2/guest-objects/vm/guest/java_trust.o: vm/guest/java_trust.c \
 vm/guest/java_trust.h base/buf.h base/alloc.h
vm/guest/java_trust.h:
base/buf.h:
base/alloc.h:

build-o2/overlay/dependencies.o: overlay/dependencies.c \
 overlay/dependencies.h overlay/inputs.h base/strlist.h base/buf.h \
 base/alloc.h base/path.h
overlay/dependencies.h:
overlay/inputs.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/path.h:

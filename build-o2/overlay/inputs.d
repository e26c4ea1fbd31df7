build-o2/overlay/inputs.o: overlay/inputs.c overlay/inputs.h \
 base/strlist.h base/buf.h base/alloc.h base/map.h base/path.h \
 overlay/stamp.h base/clock.h
overlay/inputs.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/map.h:
base/path.h:
overlay/stamp.h:
base/clock.h:

build-o2/overlay/hunks.o: overlay/hunks.c overlay/hunks.h base/buf.h \
 base/alloc.h base/map.h overlay/line_diff.h
overlay/hunks.h:
base/buf.h:
base/alloc.h:
base/map.h:
overlay/line_diff.h:

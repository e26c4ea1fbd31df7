build-o2/actors/tools/files/line_endings.o: \
 actors/tools/files/line_endings.c actors/tools/files/line_endings.h \
 base/buf.h base/alloc.h overlay/line_diff.h
actors/tools/files/line_endings.h:
base/buf.h:
base/alloc.h:
overlay/line_diff.h:

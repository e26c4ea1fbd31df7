build-o2/overlay/line_diff.o: overlay/line_diff.c overlay/line_diff.h \
 base/buf.h base/alloc.h overlay/git/libgit2.h base/error.h
overlay/line_diff.h:
base/buf.h:
base/alloc.h:
overlay/git/libgit2.h:
base/error.h:

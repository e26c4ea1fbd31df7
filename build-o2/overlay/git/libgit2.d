build-o2/overlay/git/libgit2.o: overlay/git/libgit2.c \
 overlay/git/libgit2.h base/error.h base/alloc.h
overlay/git/libgit2.h:
base/error.h:
base/alloc.h:

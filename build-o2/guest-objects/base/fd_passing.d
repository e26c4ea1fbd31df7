build-o2/guest-objects/base/fd_passing.o: base/fd_passing.c \
 base/fd_passing.h
base/fd_passing.h:

build-o2/guest-objects/build-o2/box_filter.o: build-o2/box_filter.c \
 vm/guest/box/box_filter.h base/alloc.h
vm/guest/box/box_filter.h:
base/alloc.h:

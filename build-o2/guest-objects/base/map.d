build-o2/guest-objects/base/map.o: base/map.c base/map.h base/alloc.h
base/map.h:
base/alloc.h:

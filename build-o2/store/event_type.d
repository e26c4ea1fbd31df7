build-o2/store/event_type.o: store/event_type.c store/event_type.h \
 base/alloc.h
store/event_type.h:
base/alloc.h:

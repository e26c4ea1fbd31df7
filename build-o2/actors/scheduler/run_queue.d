build-o2/actors/scheduler/run_queue.o: actors/scheduler/run_queue.c \
 actors/scheduler/run_queue.h base/strlist.h base/buf.h base/alloc.h
actors/scheduler/run_queue.h:
base/strlist.h:
base/buf.h:
base/alloc.h:

build-o2/actors/model/rate_limit.o: actors/model/rate_limit.c \
 actors/model/rate_limit.h base/alloc.h base/clock.h
actors/model/rate_limit.h:
base/alloc.h:
base/clock.h:

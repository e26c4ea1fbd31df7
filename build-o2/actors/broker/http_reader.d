build-o2/actors/broker/http_reader.o: actors/broker/http_reader.c \
 actors/broker/http_reader.h base/buf.h base/alloc.h base/error.h
actors/broker/http_reader.h:
base/buf.h:
base/alloc.h:
base/error.h:

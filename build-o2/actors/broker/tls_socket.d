build-o2/actors/broker/tls_socket.o: actors/broker/tls_socket.c \
 actors/broker/tls_socket.h base/buf.h base/alloc.h \
 actors/runtime/actor.h base/error.h base/map.h base/file.h \
 base/strlist.h
actors/broker/tls_socket.h:
base/buf.h:
base/alloc.h:
actors/runtime/actor.h:
base/error.h:
base/map.h:
base/file.h:
base/strlist.h:

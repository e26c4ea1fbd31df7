build-o2/actors/scheduler/tunnel_cipher.o: \
 actors/scheduler/tunnel_cipher.c actors/scheduler/tunnel_cipher.h \
 base/buf.h base/alloc.h
actors/scheduler/tunnel_cipher.h:
base/buf.h:
base/alloc.h:

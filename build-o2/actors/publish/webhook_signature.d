build-o2/actors/publish/webhook_signature.o: \
 actors/publish/webhook_signature.c actors/publish/webhook_signature.h \
 base/buf.h base/alloc.h base/hash.h
actors/publish/webhook_signature.h:
base/buf.h:
base/alloc.h:
base/hash.h:

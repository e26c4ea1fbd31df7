build-o2/actors/publish/delivery_checks.o: \
 actors/publish/delivery_checks.c actors/publish/delivery_checks.h \
 config/config.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h overlay/overlay.h overlay/view.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h actors/model/credentials.h \
 actors/model/auth.h actors/model/platform.h actors/model/framing.h \
 actors/model/aws_stream.h base/sse.h actors/model/model_config.h \
 config/model_family.h actors/model/request.h store/job/conversation.h \
 actors/runtime/actor.h base/map.h base/log.h base/path.h \
 config/secret_cache.h overlay/git/libgit2.h overlay/git/rules.h \
 base/ignore.h
actors/publish/delivery_checks.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
actors/model/credentials.h:
actors/model/auth.h:
actors/model/platform.h:
actors/model/framing.h:
actors/model/aws_stream.h:
base/sse.h:
actors/model/model_config.h:
config/model_family.h:
actors/model/request.h:
store/job/conversation.h:
actors/runtime/actor.h:
base/map.h:
base/log.h:
base/path.h:
config/secret_cache.h:
overlay/git/libgit2.h:
overlay/git/rules.h:
base/ignore.h:

build-o2/cli/ui/transcript.o: cli/ui/transcript.c cli/ui/transcript.h \
 store/event_type.h store/job/usage.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h actors/model/request.h \
 actors/model/model_config.h config/model_family.h \
 store/job/conversation.h base/path.h base/text.h
cli/ui/transcript.h:
store/event_type.h:
store/job/usage.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
actors/model/request.h:
actors/model/model_config.h:
config/model_family.h:
store/job/conversation.h:
base/path.h:
base/text.h:

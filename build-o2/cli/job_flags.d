build-o2/cli/job_flags.o: cli/job_flags.c cli/job_flags.h cli/command.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/map.h cli/commands/table.h store/job_status.h \
 actors/model/request.h actors/model/model_config.h config/model_family.h \
 store/job/conversation.h base/file.h base/path.h base/text.h \
 cli/user_instructions.h config/hosts.h store/job/spec.h \
 config/job_spec.h config/resolved_agent.h config/config.h
cli/job_flags.h:
cli/command.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
actors/model/request.h:
actors/model/model_config.h:
config/model_family.h:
store/job/conversation.h:
base/file.h:
base/path.h:
base/text.h:
cli/user_instructions.h:
config/hosts.h:
store/job/spec.h:
config/job_spec.h:
config/resolved_agent.h:
config/config.h:

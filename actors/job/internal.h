/* What the files of the job's actor share. job.c has the loop; each other file has one part of it.
 */
#pragma once
#include "actors/job/compaction.h"
#include "actors/job/dropped.h"
#include "actors/job/job.h"
#include "actors/job/recovery.h"
#include "actors/vm/vm.h"
#include "store/job/spec.h"

struct job {
    struct actor actor;
    const struct services *services;
    struct message *request;
    struct job_request *order; /* the request's body */
    struct job_state state;
    cJSON *preset;
    char *protect;
    double began; /* on the steady clock, less the seconds of earlier owners */

    /* The log. Nothing is acted on while events wait here or are on their way. */
    struct position position;
    struct append pending;
    bool committing, owns;
    char *log_trouble;

    /* Requests whose replies the job waits for. The base is taken beside all else. */
    uint64_t *awaited, opening, taking_base;
    size_t streamed; /* bytes of the coming reply's text that have streamed */
    uint64_t asking; /* the last of them that went to the model or the budget */
    size_t awaited_count;

    struct request request_body;
    size_t body_rewrites;
    struct shrink shrink;            /* while a summary is asked for */
    struct refused_request *refusal; /* of the last request, until a step is taken about it */
    unsigned empty_summaries;        /* in a row */
    bool has_grant;
    struct list tried_models;

    struct map tools, vms;     /* names to actors' ids */
    struct map exits;          /* the vm_exits that the model has not been told, by call number */
    struct map deferred_calls; /* of file tools that wait for a VM; each has its maybe_started */
    struct map uncollected;    /* VMs that have run something since they were last scanned */
    struct map unsearched; /* VMs that have had their last scan, but no search for work in git */
    struct map visited;    /* VMs on which a person may have changed files */
    uint32_t scanned_call; /* the call before which those were last scanned */
    struct map chores;     /* what is to be done for a VM between the job's own steps */
    struct tree *searched; /* the changes as they were last searched for secrets */
    struct tree
        *without_stars; /* the changes when stars written over secrets were last put right */
    bool has_visitor;   /* the one that the order came with */
    bool workdir_is_empty;
    struct vm_record_list vm_records; /* the VMs that earlier runs left */
    bool inherited_call;              /* an earlier owner may have started the first open call */
    bool readies_server;              /* an MCP server's VM is being brought in step, or just was */
    bool applies_ignore_rules;
    actor_id check_vm, policy;
    struct map subagents; /* by number */
    size_t subagents_running;
    uint32_t winner; /* the try that has passed */
    uint32_t scans;
    cJSON *offers; /* of MCP servers, until they are in the prompt */

    struct {
        enum job_status status; /* JOB_RUNNING until the job begins to end */
        char *reason;
        bool by_budget, logged, exporting, published;
        double errand_began;
        uint64_t errand; /* the request that publishes it */
        int64_t mail;
        struct error *bad_input; /* the job is to be taken back, as if it had never been made */
    } ending;
};

static inline bool job_is_ending(const struct job *job)
{
    return job->ending.status != JOB_RUNNING;
}

/* job.c */
void job_advance(struct job *job);
/* Takes `data`. The state changes at once; the job waits for the commit before it acts. */
void job_record(struct job *job, enum event_type type, cJSON *data);
void job_record_text(struct job *job, enum event_type type, const char *text);
/* Whether any subscriber wants live events of this type. */
bool job_is_watched(const struct job *job, enum event_type type);
/* Publishes a live event. Takes ownership of `data`. */
void job_announce(struct job *job, enum event_type type, cJSON *data);
void job_await(struct job *job, uint64_t request);
/* False for a reply that the job no longer waits for. */
bool job_received(struct job *job, const struct message *reply);
actor_id job_child(const struct map *children, const char *name);
void job_keep_child(struct map *children, const char *name, actor_id id);

/* Whether it waits for nothing, or only for the model. */
bool job_is_idle(const struct job *job);

/* opening.c */
extern const struct topic job_opening;
void job_on_run(void *self, struct message *request);
void job_on_opened(void *self, struct message *reply);
void job_on_inbox(void *self, struct message *note);
/* Leaves the preset NULL if it fails. */
void job_take_up_preset(struct job *job, struct error *err);

/* basing.c */
extern const struct topic job_basing, job_prompting;
struct base_work *job_new_base_work(const struct job *job);
void job_on_base(void *self, struct message *reply);
void job_on_survey(struct job *job, struct message *reply);
void job_on_instructions(void *self, struct message *reply);
/* Starts what is missing of the base and the prompt. True once the model can be asked. */
bool job_prepare(struct job *job);

/* updates.c */
extern const struct topic job_finding_instructions;
/* For a tool's successful reply. True if it takes the body, and will record the result itself. */
bool job_find_instructions(struct job *job, struct message *reply);
void job_on_instructions_found(void *self, struct message *reply);
/* Records those that the job does not have yet. */
void job_record_warnings(struct job *job, const struct list *warnings);
/* True if it has recorded a message, since the date is not the one that the model knows. */
bool job_tell_date(struct job *job);

/* rebase.c */
extern const struct topic job_rebasing;
void job_start_rebase(struct job *job);
void job_on_rebased(void *self, struct message *reply);

/* lost_work.c. Those that return a bool start one step, or return false if there is none. */
extern const struct topic job_saving_unfinished;
bool job_search_vm_for_work(struct job *job, const char *entry);
void job_record_found_work(struct job *job, const char *entry, const struct vm_call *call);
void job_record_failed_scan(struct job *job, const char *entry, const char *cause);
bool job_tell_of_lost_work(struct job *job);
bool job_take_out_unfinished_files(struct job *job);
void job_on_unfinished_saved(void *self, struct message *reply);

/* limits.c */
extern const struct topic job_deadline;
void job_start_clock(struct job *job);
void job_on_deadline(void *self, struct message *tick);
/* Ends the job or warns the model, and gives true, if a limit calls for it. */
bool job_meets_limit(struct job *job);

/* spending.c */
/* INFINITY if there is no limit. */
double job_usd_left(const struct job *job);
/* Whether somebody has set a limit in real dollars, for which an assumed price will not do. */
bool job_needs_prices(const struct job *job);
/* Fails the job if it needs a price that its model lacks. */
void job_check_prices(struct job *job);
/* Ends the job if it has spent all that it may. */
bool job_is_out_of_money(struct job *job);
/* Does nothing for a letter of another type. */
void job_take_usd_message(struct job *job, const cJSON *inbox_message);

/* redacted_writes.c */
extern const struct topic job_restoring;
/* False if there is nothing new to look at. */
bool job_restore_secrets(struct job *job);
void job_on_restored(void *self, struct message *reply);

/* asking.c */
void job_ask_model(struct job *job);
void job_on_budget(void *self, struct message *reply);
void job_on_model_event(void *self, struct message *note);
void job_on_model_reply(void *self, struct message *reply);

/* refusals.c */
void job_note_refusal(struct job *job, const struct error *err, size_t weight);
/* Takes the next step of a recovery, or ends the job. */
void job_recover(struct job *job);
/* True if the server cut the prompt short, and the reply is to be dropped for that. */
bool job_handle_truncation(struct job *job, const struct request *request, const cJSON *reply);

/* rereading.c */
extern const struct topic job_rereading;
/* Frees what the request's body has taken in of the conversation and the prompt. */
void job_drop_sent_turns(struct job *job);
void job_reread_turns(struct job *job);
void job_on_reread(void *self, struct message *reply);

/* subagents.c, tasks.c and tries.c */
extern const struct topic job_merging;
void job_on_subagent(void *self, struct message *reply);
void job_stop_subagents(struct job *job, bool cancels);
void job_forget_subagents(struct job *job);
bool job_call_is_task(const struct job *job, const cJSON *call);
const char *job_default_subagent(const struct job *job, const cJSON *settings);
/* Each takes the next step, also for a job that is ending. No subagent may be running. */
void job_step_tasks(struct job *job);
void job_step_tries(struct job *job);
void job_on_merged(void *self, struct message *reply);
bool job_has_tries(const struct job *job);

/* handing.c */
bool job_is_handed_more(const struct job *job);
void job_take_handed(struct job *job);
void job_hand_back(struct job *job);
/* Gives the finished job to the agent that "then" names. */
void job_hand_over(struct job *job);
void subagent_handoff_free(struct subagent_handoff *down);

/* clearance.c */
/* Takes the next step towards running the first open call. */
void job_clear_calls(struct job *job);
bool job_call_is_cleared(const struct job *job, const cJSON *call);
void job_on_decision(void *self, struct message *reply);
/* Takes it. One for another call is dropped. */
void job_take_answer(struct job *job, cJSON *answer);

/* calls.c */
#define READS_AT_ONCE 16
struct tool_call;
/* The preset's entry for the call's tool, or NULL. */
/* Adds "normalized": {"name", "arguments"} to each call that came in another form than it runs in,
 * for the audit and for whoever shows it. */
void job_note_normalized_calls(const struct job *job, cJSON *reply);
struct vm_files;
void job_describe_vm_files(const struct job *job, struct vm_files *files);
/* The call has found that it needs a VM. It starts again when its turn comes, and runs alone. */
void job_defer_to_vm(struct job *job, const struct tool_call *call);
bool job_call_is_deferred(const struct job *job, const cJSON *call);
bool job_give_vm_if_deferred(struct job *job, struct tool_call *call);
/* The first of `count` ids in a row, for calls on a VM that are the job's own. */
uint32_t job_new_vm_call_ids(struct job *job, uint32_t count);
void job_on_process_exit(void *self, struct message *note);
/* Adds the exits of background commands to a result and its text. */
void job_tell_of_exits(struct job *job, cJSON *result, struct buf *text);
/* Has the VM scanned once the job is idle. */
void job_scan_soon(struct job *job, const char *entry);
const cJSON *job_tool_settings(const struct job *job, const cJSON *call);
struct tool_call *job_new_tool_call(const struct job *job, const cJSON *call);
/* `done` is what the tool gave back, or NULL. */
void job_record_error(struct job *job, const cJSON *call, const struct error *err,
                      const struct tool_call *done);
/* The one gate: valid UTF-8, never empty, and capped. Takes `result`. */
void job_record_result(struct job *job, const cJSON *call, cJSON *result, const struct buf *text,
                       size_t max);
/* `more` goes after all else in the text, and is never cut. */
void job_record_success(struct job *job, struct tool_call *done, const char *more);
void job_announce_call(struct job *job, const cJSON *call);
void job_start_calls(struct job *job);
/* The job's way to memory, for the call with this id. The caller frees it. */
struct memory_context *job_memory_context(const struct job *job, uint32_t call);
/* Gives each open call its result, as the job is ending. */
void job_close_calls(struct job *job);
void job_on_tool_reply(void *self, struct message *reply);
/* Puts what the job keeps of `changes` among an event's fields, and tells `note` of the rest. */
void job_admit_changes(struct job *job, const struct tree *changes, cJSON *event, struct buf *note);

/* servers.c */
void job_take_up_servers(struct job *job);
/* Asks the servers that can be asked by now. True once all have listed their tools. */
bool job_list_servers(struct job *job);
void job_on_server_listed(void *self, struct message *reply);
/* Before and after the prompt is made. The second gives `prompt`. */
void job_offer_server_tools(struct job *job);
cJSON *job_note_server_tools(struct job *job, cJSON *prompt);
/* True if the server's VM must be brought in step first; then that has begun. */
bool job_readies_server(struct job *job, const cJSON *settings);
void job_route_to_server(struct job *job, const cJSON *settings, struct tool_call *call);

/* machines.c */
actor_id job_vm(struct job *job, const char *entry);
/* The entry of one of the job's VMs, or NULL. */
const char *job_vm_entry(const struct job *job, actor_id vm);
void job_adopt_vms(struct job *job);
void job_warm_vms(struct job *job);
struct vm_call *job_new_vm_call(struct job *job, enum call_kind kind);
void job_scan(struct job *job, const char *entry, enum vm_call_purpose errand);
/* The scan before the VM's end. It leaves the VM in `unsearched`. */
void job_scan_last(struct job *job, const char *entry);
void job_end_vm(struct job *job, const char *entry);
/* Each starts one step and gives true, or gives false if there is nothing left to do. */
bool job_collect(struct job *job);
/* Has a new VM decide what a changed .gitignore takes out of an earlier round's files. */
bool job_apply_ignore_rules(struct job *job);
bool job_end_vms(struct job *job);
bool job_suspend_vms(struct job *job);
void job_start_check(struct job *job);
void job_on_vm_reply(void *self, struct message *reply);
void job_on_vm_ended(void *self, struct message *reply);

/* chores.c */
/* Takes the socket. */
void job_attach_terminal(struct job *job, int socket, const char *entry);
void job_on_attach(void *self, struct message *request);
void job_read_attach_message(struct job *job, const cJSON *inbox_message);
void job_on_vm_event(void *self, struct message *note);
/* Before a call that writes, takes in what people have changed. True if that has begun. */
bool job_scan_visited(struct job *job, const cJSON *call);
/* Starts one, if there is one and the time is right. */
bool job_do_chore(struct job *job);

/* outward.c */
extern const struct topic job_publishing;
/* Starts the work and returns true, or returns false if there is none. */
bool job_publish(struct job *job);
/* Names in an "end" event the webhooks that are to hear of it. */
void job_name_webhooks(struct job *job, cJSON *end);
void job_on_published(void *self, struct message *reply);

/* leaks.c */
extern const struct topic job_searching;
/* False if there is nothing new to search. */
bool job_search_for_secrets(struct job *job);
void job_on_searched(void *self, struct message *reply);
/* Takes over what a subagent's search found. */
void job_flag_secrets(struct job *job, const struct tree *files);
void job_redact_event(cJSON *data);

/* ending.c */
extern const struct topic job_exporting, job_withdrawing;
/* The first ending holds. */
void job_end(struct job *job, enum job_status status, const char *reason);
/* Parks for ERR_UNAVAILABLE, and fails otherwise. */
void job_end_by_error(struct job *job, const struct error *err);
void job_wind_down(struct job *job);
void job_on_stop(void *self, struct message *note);
void job_on_exported(void *self, struct message *reply);
void job_on_withdrawn(void *self, struct message *reply);
/* Gives up the job, answers the request to run it, and stops. */
void job_leave(struct job *job, const struct error *err);

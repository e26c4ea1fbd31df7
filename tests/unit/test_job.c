/* The job's state machine: events are folded into a state, and next_step decides. No actor runs. */
#include <math.h>

#include "actors/job/calls/open_call.h"
#include "actors/job/calls/results.h"
#include "actors/job/internal.h"
#include "actors/job/next_step.h"
#include "tests/unit/unit.h"

#define START "{'task':'Do it.','model':'m'}"
#define ANSWER "{'parts':[{'type':'text','text':'Done.'}]}"
#define CUT_OFF "{'cut':true,'parts':[{'type':'text','text':'Do'}]}"
#define NON_ANSWER "{'non_answer':'it was empty','parts':[]}"
#define DECLINED "{'refused':true,'parts':[{'type':'text','text':'No.'}]}"
#define FROM_PERSON "{'from':'person','text':'More.'}"
#define FROM_JOB "{'text':'Continue.'}"

#define MAX_EVENTS 1000

/* A job without its actor. It keeps its log, so that the log can be folded again. */
struct sim {
    struct job_state state;
    struct agent_config agent;
    struct job_facts facts;
    struct {
        enum event_type type;
        char *data;
    } log[MAX_EVENTS];
    size_t recorded, sent, committed;
};

static struct sim sim;

static void record(enum event_type type, const char *data)
{
    check(sim.recorded < MAX_EVENTS, "the job does not end");
    sim.log[sim.recorded].type = type;
    sim.log[sim.recorded++].data = xstrdup(data);
    state_apply(&sim.state, type, json_of(data));
}

static void reset(void)
{
    state_release(&sim.state);
    for (size_t i = 0; i < sim.recorded; i++)
        free(sim.log[i].data);
    memset(&sim, 0, sizeof sim);
    sim.agent.limits = (struct agent_limits){.turns = 1000, .seconds = 100, .repeats = 8};
    sim.facts = (struct job_facts){.agent = &sim.agent, .seconds_left = 100, .usd_left = INFINITY};
}

static void begin(const char *spec)
{
    reset();
    record(EVENT_START, spec);
    record(EVENT_BASE, "{}");
    record(EVENT_PROMPT, "{}");
}

/* Records a reply with calls that have the ids c1, c2 and so on. */
static void reply_with_calls(unsigned count, unsigned variant)
{
    struct buf text = {0};
    buf_puts(&text, "{'parts':[");
    for (unsigned i = 1; i <= count; i++)
        buf_printf(&text, "%s{'type':'call','id':'c%u','name':'bash','arguments':'%u'}",
                   i > 1 ? "," : "", i, variant);
    buf_puts(&text, "]}");
    record(EVENT_REPLY, text.data);
    buf_release(&text);
}

static void answer_first_call(void)
{
    char *result = xformat("{'call':'%s','text':'ok'}",
                           json_string(state_open_call(&sim.state, NULL), "id", ""));
    record(EVENT_RESULT, result);
    free(result);
}

#define assert_next(expected_phase, expected_step)                                                 \
    do {                                                                                           \
        sim.facts.phase = phase_from_state(&sim.state);                                            \
        assert_string_equal(phase_name(sim.facts.phase), phase_name(expected_phase));              \
        assert_int_equal(next_step(&sim.state, &sim.facts), expected_step);                        \
    } while (0)

#define assert_limit(expected)                                                                     \
    do {                                                                                           \
        assert_next(PHASE_ASKING, NEXT_END_AT_LIMIT);                                              \
        assert_int_equal(next_limit(&sim.state, &sim.facts), expected);                            \
    } while (0)

TEST(a_job_prepares_asks_runs_tools_and_concludes)
{
    reset();
    record(EVENT_START, START);
    assert_next(PHASE_PREPARING, NEXT_PREPARE);
    record(EVENT_BASE, "{}");
    assert_next(PHASE_PREPARING, NEXT_PREPARE);
    record(EVENT_PROMPT, "{}");
    assert_next(PHASE_ASKING, NEXT_ASK_MODEL);
    reply_with_calls(2, 0);
    assert_next(PHASE_RUNNING_TOOLS, NEXT_RUN_TOOLS);
    answer_first_call();
    assert_next(PHASE_RUNNING_TOOLS, NEXT_RUN_TOOLS);
    answer_first_call();
    assert_next(PHASE_ASKING, NEXT_ASK_MODEL);
    record(EVENT_REPLY, ANSWER);
    assert_next(PHASE_CONCLUDING, NEXT_CONCLUDE);
    assert_int_equal(next_conclusion(&sim.state, &sim.agent), CONCLUSION_DONE);
}

TEST(a_message_waits_for_the_turn_to_end_and_undoes_finishing)
{
    begin(START);
    reply_with_calls(1, 0);
    record(EVENT_STEER, "{'text':'More.'}");
    assert_next(PHASE_RUNNING_TOOLS, NEXT_RUN_TOOLS);
    answer_first_call();
    assert_next(PHASE_ASKING, NEXT_DELIVER_MESSAGE);
    record(EVENT_MESSAGE, FROM_PERSON);
    record(EVENT_REPLY, ANSWER);
    record(EVENT_STEER, "{'text':'More.'}");
    assert_next(PHASE_ASKING, NEXT_DELIVER_MESSAGE);
    record(EVENT_MESSAGE, FROM_PERSON);
    assert_next(PHASE_ASKING, NEXT_ASK_MODEL);
}

TEST(a_declined_task_ends_the_job_unless_a_message_waits)
{
    begin(START);
    record(EVENT_REPLY, DECLINED);
    assert_next(PHASE_CONCLUDING, NEXT_END_DECLINED);
    record(EVENT_STEER, "{'text':'Please.'}");
    assert_next(PHASE_ASKING, NEXT_DELIVER_MESSAGE);
}

TEST(a_failed_check_goes_back_to_the_model_three_times)
{
    begin(START);
    sim.agent.check = "make test";
    for (int failures = 0; failures <= 3; failures++) {
        assert_next(PHASE_ASKING, NEXT_ASK_MODEL);
        record(EVENT_REPLY, ANSWER);
        assert_int_equal(next_conclusion(&sim.state, &sim.agent), CONCLUSION_RUN_CHECK);
        record(EVENT_CHECK, "{'passed':false,'text':'It failed.'}");
    }
    assert_next(PHASE_ASKING, NEXT_END_CHECK_FAILED);
}

TEST(the_next_agent_takes_over_after_the_check_and_prepares_again)
{
    begin(START);
    sim.agent.check = "make test";
    sim.agent.next_agent = "reviewer";
    record(EVENT_REPLY, ANSWER);
    assert_int_equal(next_conclusion(&sim.state, &sim.agent), CONCLUSION_RUN_CHECK);
    record(EVENT_CHECK, "{'passed':true}");
    assert_int_equal(next_conclusion(&sim.state, &sim.agent), CONCLUSION_HAND_OVER);
    record(EVENT_NEXT, "{'agent':'reviewer','model':'m','text':'It is done.'}");
    assert_next(PHASE_PREPARING, NEXT_PREPARE);
}

TEST(tries_come_before_the_jobs_own_turns)
{
    begin("{'task':'Do it.','model':'m','tries':3}");
    assert_next(PHASE_TRYING, NEXT_RUN_TRIES);
    record(EVENT_TRIED, "{'kept':'job~try2','status':'done'}");
    assert_next(PHASE_CONCLUDING, NEXT_CONCLUDE);
}

TEST(limits_apply_before_a_request_but_not_to_open_calls)
{
    begin(START);
    sim.agent.limits.turns = 1;
    reply_with_calls(1, 0);
    assert_next(PHASE_RUNNING_TOOLS, NEXT_RUN_TOOLS);
    answer_first_call();
    assert_limit(REACHED_TURNS);
    record(EVENT_END, "{'status':'limit'}");
    record(EVENT_RESUME, "{'afresh':true}");
    assert_next(PHASE_ASKING, NEXT_ASK_MODEL);
    sim.facts.usd_left = 0;
    assert_limit(REACHED_USD);
    sim.facts.seconds_left = 0;
    assert_limit(REACHED_SECONDS);
}

static void nudge_three_times(const char *reply)
{
    begin(START);
    for (int i = 0; i < 3; i++) {
        record(EVENT_REPLY, reply);
        assert_next(PHASE_ASKING, NEXT_NUDGE);
        record(EVENT_MESSAGE, FROM_JOB);
        assert_next(PHASE_ASKING, NEXT_ASK_MODEL);
    }
    record(EVENT_REPLY, reply);
}

TEST(the_fourth_bad_reply_in_a_row_ends_the_job)
{
    nudge_three_times(CUT_OFF);
    assert_limit(REACHED_CUT_REPLIES);
    nudge_three_times(NON_ANSWER);
    assert_limit(REACHED_NON_ANSWERS);
}

TEST(a_model_that_repeats_itself_is_warned_halfway)
{
    begin(START);
    for (int turn = 1; turn <= 8; turn++) {
        assert_next(PHASE_ASKING, NEXT_ASK_MODEL);
        reply_with_calls(1, 0);
        answer_first_call();
        if (turn == 4) {
            assert_next(PHASE_ASKING, NEXT_WARN_OF_REPEATS);
            record(EVENT_MESSAGE, "{'text':'Stop.','about_repeats':true}");
        }
    }
    assert_limit(REACHED_REPEATS);
}

TEST(a_job_that_ends_closes_its_calls_and_one_that_parks_keeps_them)
{
    begin(START);
    reply_with_calls(1, 0);
    sim.facts.phase = PHASE_STOPPING;
    assert_int_equal(next_step(&sim.state, &sim.facts), NEXT_CLOSE_CALLS);
    sim.facts.is_parking = true;
    assert_int_equal(next_step(&sim.state, &sim.facts), NEXT_RECORD_END);
    sim.facts.is_waiting = true;
    assert_int_equal(next_step(&sim.state, &sim.facts), NEXT_WAIT);
}

TEST(vm_upkeep_runs_during_a_request_and_for_a_terminal_but_not_while_stopping)
{
    begin(START);
    sim.facts.has_vm_upkeep = true;
    sim.facts.is_waiting = true;
    assert_next(PHASE_ASKING, NEXT_VM_UPKEEP);
    sim.facts.phase = PHASE_STOPPING;
    assert_int_equal(next_step(&sim.state, &sim.facts), NEXT_WAIT);
    sim.facts = (struct job_facts){.phase = PHASE_TERMINAL, .has_terminal = true};
    assert_int_equal(next_step(&sim.state, &sim.facts), NEXT_WAIT);
    sim.facts.has_vm_upkeep = true;
    assert_int_equal(next_step(&sim.state, &sim.facts), NEXT_VM_UPKEEP);
    sim.facts = (struct job_facts){.phase = PHASE_TERMINAL};
    assert_int_equal(next_step(&sim.state, &sim.facts), NEXT_EXPORT);
}

TEST(the_log_shows_whether_a_request_was_open)
{
    begin(START);
    assert_true(next_was_asking_model(&sim.state, &sim.facts));
    record(EVENT_STEER, "{'text':'This came during the request.'}");
    assert_true(next_was_asking_model(&sim.state, &sim.facts));
    record(EVENT_REPLY, ANSWER);
    assert_false(next_was_asking_model(&sim.state, &sim.facts));
    record(EVENT_MESSAGE, FROM_PERSON);
    reply_with_calls(1, 0);
    assert_false(next_was_asking_model(&sim.state, &sim.facts));
    answer_first_call();
    assert_true(next_was_asking_model(&sim.state, &sim.facts));
    sim.agent.limits.turns = 2;
    assert_false(next_was_asking_model(&sim.state, &sim.facts));
    sim.agent.limits.turns = 3;
    record(EVENT_END, "{'status':'parked'}");
    assert_false(next_was_asking_model(&sim.state, &sim.facts));
}

TEST(a_job_that_has_begun_to_stop_goes_back_only_to_take_a_new_base)
{
    for (enum job_phase from = 0; from < PHASE_COUNT; from++) {
        bool has_next = false;
        for (enum job_phase to = 0; to < PHASE_COUNT; to++) {
            has_next |= phase_can_follow(from, to);
            if (from >= PHASE_STOPPING && to <= from)
                assert_int_equal(phase_can_follow(from, to),
                                 from == PHASE_STOPPING && to == PHASE_PREPARING);
        }
        assert_int_equal(has_next, from != PHASE_CLOSED);
        assert_false(phase_can_follow(from, PHASE_OPENING));
        if (phase_is_working(from)) {
            assert_true(phase_can_follow(from, PHASE_STOPPING));
            assert_false(phase_can_follow(from, PHASE_ENDED));
        }
    }
}

TEST(open_calls_are_parsed_with_their_tool_and_approval)
{
    begin(START);
    cJSON *tools = json_of("[{'name':'sh','kind':'bash'},{'name':'task','kind':'task'}]");
    cJSON *policy = json_of("[{'then':'ask'}]");
    sim.agent.tools = tools;
    record(EVENT_REPLY, "{'parts':[{'type':'call','id':'a','name':'shell'},{'type':'text'},"
                        "{'type':'call','id':'b','name':'sh','broken':true},"
                        "{'type':'call','id':'c','name':'task'}]}");
    struct open_call call = open_call_first(&sim.state, &sim.agent);
    assert_ptr_equal(call.kind, &bash_tool);
    assert_int_equal(call.approval, APPROVAL_ALLOWED);
    assert_true(open_call_next(&call, &sim.state, &sim.agent));
    assert_true(call.is_broken && !call.kind && call.number == 2);
    sim.agent.policy = policy;
    assert_int_equal(open_call_find(&sim.state, &sim.agent, 3).approval, APPROVAL_UNDECIDED);
    record(EVENT_DECISION, "{'call':'c','then':'ask'}");
    assert_int_equal(open_call_find(&sim.state, &sim.agent, 3).approval, APPROVAL_NEEDS_PERSON);
    record(EVENT_ANSWER, "{'call':'c','approved':false}");
    assert_true(open_call_next(&call, &sim.state, &sim.agent));
    assert_true(open_call_is_delegated(&call) && call.approval == APPROVAL_DENIED);
    assert_false(open_call_next(&call, &sim.state, &sim.agent));
    cJSON_Delete(tools);
    cJSON_Delete(policy);
}

/* The rest runs whole jobs. Commits, replies, messages and stops arrive in a random order. */

static unsigned random_state;
static unsigned call_share;        /* of four replies, how many have calls */
static enum job_step awaited_step; /* the step whose reply the job waits for, or NEXT_WAIT */

static unsigned pick(unsigned count)
{
    return (unsigned)rand_r(&random_state) % count;
}

static void set_phase(enum job_phase phase)
{
    check(phase == sim.facts.phase || phase_can_follow(sim.facts.phase, phase),
          "\"%s\" follows \"%s\"", phase_name(phase), phase_name(sim.facts.phase));
    sim.facts.phase = phase;
}

static void stop(bool parks)
{
    set_phase(PHASE_STOPPING);
    sim.facts.is_parking = parks;
    awaited_step = NEXT_WAIT;
}

static void reply_at_random(void)
{
    static const char *const others[] = {ANSWER, ANSWER, ANSWER, CUT_OFF, NON_ANSWER, DECLINED};
    if (pick(4) < call_share)
        reply_with_calls(1 + pick(3), pick(8) == 0);
    else
        record(EVENT_REPLY, others[pick(COUNT(others))]);
}

static void judge_at_random(void)
{
    static const char *const verdicts[] = {
        "{'result':'satisfied'}", "{'result':'needs_revision','text':'No.'}",
        "{'result':'max_iterations_reached','text':'No.'}", "{'result':'failed'}"};
    record(EVENT_VERDICT, verdicts[pick(COUNT(verdicts))]);
}

static void deliver_reply(void)
{
    if (awaited_step == NEXT_PREPARE)
        record(sim.state.base ? EVENT_PROMPT : EVENT_BASE, "{}");
    else if (awaited_step == NEXT_RUN_TRIES)
        record(EVENT_TRIED, "{'kept':'job~try1','status':'done'}");
    else if (awaited_step == NEXT_ASK_MODEL)
        reply_at_random();
    else if (awaited_step == NEXT_COMPACT)
        record(EVENT_COMPACT, "{'requested':true,'upto':1,'summary':'So far.'}");
    else if (awaited_step == NEXT_RUN_TOOLS)
        answer_first_call();
    else if (awaited_step == NEXT_RUN_GRADER)
        judge_at_random();
    else if (awaited_step == NEXT_CONCLUDE)
        record(EVENT_CHECK, pick(3) ? "{'passed':false,'text':'No.'}" : "{'passed':true}");
    awaited_step = NEXT_WAIT;
}

static void deliver_any_message(void)
{
    unsigned choice = pick(400);
    bool is_working = phase_is_working(sim.facts.phase);
    if (choice == 0 && is_working)
        stop(pick(2));
    else if (choice < 8 && is_working)
        record(EVENT_STEER, "{'text':'More.'}");
    else if (choice < 16 && is_working && sim.state.base)
        record(EVENT_CHANGES, "{'note':'A person changed a file.'}");
    else if (choice < 18 && is_working)
        record(EVENT_COMPACT_REQUEST, "{'text':''}");
    else if (choice < 200)
        sim.committed = sim.sent;
    else
        deliver_reply();
}

static void conclude(void)
{
    enum job_conclusion conclusion = next_conclusion(&sim.state, &sim.agent);
    if (conclusion == CONCLUSION_RUN_CHECK) {
        awaited_step = NEXT_CONCLUDE;
    } else if (conclusion == CONCLUSION_HAND_OVER) {
        record(EVENT_NEXT, "{'agent':'next','model':'m','text':'Over to you.'}");
        sim.agent.next_agent = NULL;
    } else if (conclusion == CONCLUSION_EVALUATE) {
        record(EVENT_EVALUATION, "{'grader':1}");
    } else {
        assert_int_equal(conclusion == CONCLUSION_DONE, !rubric_is_unmet(&sim.state.rubric));
        stop(false);
    }
}

static void carry_out(enum job_step step)
{
    switch (step) {
    case NEXT_WAIT:
        check(awaited_step != NEXT_WAIT || sim.committed < sim.sent, "it waits for nothing");
        deliver_any_message();
        break;
    case NEXT_COMMIT:
        assert_int_equal(sim.committed, sim.sent);
        sim.sent = sim.recorded;
        break;
    case NEXT_ASK_MODEL:
        assert_null(sim.state.turn);
        assert_true(sim.state.turns - sim.state.turns_before < sim.agent.limits.turns);
        assert_true(next_was_asking_model(&sim.state, &sim.facts));
        awaited_step = step;
        break;
    case NEXT_COMPACT:
        assert_null(sim.state.turn);
        awaited_step = step;
        break;
    case NEXT_PREPARE:
    case NEXT_RUN_TRIES:
    case NEXT_RUN_TOOLS:
    case NEXT_RUN_GRADER:
        awaited_step = step;
        break;
    case NEXT_DELIVER_MESSAGE:
        assert_null(sim.state.turn);
        record(EVENT_MESSAGE, FROM_PERSON);
        break;
    case NEXT_DELIVER_NOTES:
        record(EVENT_MESSAGE, "{'text':'A note.','notes':true}");
        break;
    case NEXT_NUDGE:
        record(EVENT_MESSAGE, FROM_JOB);
        break;
    case NEXT_WARN_OF_REPEATS:
        record(EVENT_MESSAGE, "{'text':'Stop.','about_repeats':true}");
        break;
    case NEXT_CONCLUDE:
        assert_null(sim.state.pending_messages);
        conclude();
        break;
    case NEXT_END_DECLINED:
    case NEXT_END_CHECK_FAILED:
    case NEXT_END_AT_LIMIT:
        stop(false);
        break;
    case NEXT_CLOSE_CALLS:
        answer_first_call();
        break;
    case NEXT_RECORD_END:
        assert_true(sim.facts.is_parking || (!sim.state.turn && !sim.state.rubric.is_grading));
        record(EVENT_END, sim.facts.is_parking ? "{'status':'parked'}" : "{'status':'failed'}");
        set_phase(PHASE_ENDED);
        break;
    case NEXT_EXPORT:
        set_phase(PHASE_EXPORTING);
        break;
    case NEXT_END_AS_BEFORE:
    case NEXT_VM_UPKEEP:
    case NEXT_RESTORE_SECRETS:
    case NEXT_DISCARD:
        fail_msg("no fact calls for step %d", step);
    }
}

/* Returns the step that a new process would take, after reading only what has been committed. */
static enum job_step step_after_resume(void)
{
    struct job_state resumed = {0};
    for (size_t i = 0; i < sim.committed; i++)
        state_apply(&resumed, sim.log[i].type, json_of(sim.log[i].data));
    if (pick(2)) {
        state_apply(&resumed, EVENT_END, json_of("{'status':'parked'}"));
        state_apply(&resumed, EVENT_RESUME, json_of("{'afresh':false}"));
    }
    struct job_facts facts = {.phase = phase_from_state(&resumed),
                              .agent = &sim.agent,
                              .seconds_left = 100,
                              .usd_left = INFINITY};
    enum job_step step = next_step(&resumed, &facts);
    state_release(&resumed);
    return step;
}

/* Returns the set of steps that the job took. */
static unsigned run_at_random(unsigned seed)
{
    unsigned steps = 0;
    reset();
    random_state = seed;
    awaited_step = NEXT_WAIT;
    call_share = pick(5);
    sim.agent.limits.turns = 1 + pick(20);
    sim.agent.limits.repeats = 4;
    sim.agent.check = pick(2) ? "make test" : NULL;
    sim.agent.next_agent = pick(4) ? NULL : "next";
    const char *start = pick(3) ? START : "{'task':'Do it.','model':'m','rubric':{'text':'Good.'}}";
    record(EVENT_START, pick(8) ? start : "{'task':'Do it.','model':'m','tries':2}");
    for (int i = 0; i < 100000 && sim.facts.phase != PHASE_EXPORTING; i++) {
        if (sim.facts.phase == PHASE_OPENING || phase_is_working(sim.facts.phase))
            set_phase(phase_from_state(&sim.state));
        sim.facts.is_committing = sim.committed < sim.sent;
        sim.facts.has_uncommitted = sim.sent < sim.recorded;
        sim.facts.is_waiting = awaited_step != NEXT_WAIT;
        enum job_step step = next_step(&sim.state, &sim.facts);
        if (step != NEXT_WAIT && step != NEXT_COMMIT) {
            check(sim.committed == sim.recorded, "seed %u: step %d before a commit", seed, step);
            check(awaited_step == NEXT_WAIT, "seed %u: step %d during another", seed, step);
            check(!phase_is_working(sim.facts.phase) || step == step_after_resume(),
                  "seed %u: a resumed job would not take step %d", seed, step);
        }
        steps |= 1U << step;
        carry_out(step);
    }
    check(sim.facts.phase == PHASE_EXPORTING, "seed %u: the job does not end", seed);
    return steps;
}

TEST(random_jobs_act_only_on_what_is_committed_and_resume_at_the_same_step)
{
    unsigned steps = 0;
    for (unsigned seed = 1; seed <= 600; seed++)
        steps |= run_at_random(seed);
    for (enum job_step step = NEXT_PREPARE; step <= NEXT_EXPORT; step++)
        check(step == NEXT_RESTORE_SECRETS || step == NEXT_END_AS_BEFORE || steps & 1U << step,
              "no job took step %d", step);
}

static int release_sim(void **state)
{
    (void)state;
    reset();
    return 0;
}

static void add_file_of_size(struct tree_builder *files, const char *path, size_t size)
{
    tree_add(files, path, &(struct entry){.mode = MODE_FILE, .size = (uint32_t)size});
}

TEST(a_command_that_passes_the_size_limit_loses_only_its_largest_files)
{
    struct job *job = NEW(struct job);
    struct tree_builder files = {0};
    struct buf note = {0};
    job->request = &(struct job_request){0};
    for (char name[] = "a"; *name < 'a' + 8; (*name)++)
        add_file_of_size(&files, name, 250 * MIB);
    job->state.view.changes = tree_build(&files);
    add_file_of_size(&files, "huge", 100 * MIB);
    add_file_of_size(&files, "medium", 10 * MIB);
    add_file_of_size(&files, "small", 10);
    struct tree *changes = tree_build(&files);
    cJSON *event = json_of("{'vm':{}}");
    results_add_changes(job, changes, event, &note);
    assert_int_equal(cJSON_GetArraySize(json_get(event, "changes")), 2);
    assert_int_equal(cJSON_GetArraySize(json_get(event, "refused")), 1);
    assert_has(buf_text(&note), "2 GiB; these changes are undone: huge] Keep generated files out");
    cJSON_Delete(event);
    buf_release(&note);
    tree_drop(changes);
    view_release(&job->state.view);
    free(job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_prepares_asks_runs_tools_and_concludes),
        cmocka_unit_test(a_message_waits_for_the_turn_to_end_and_undoes_finishing),
        cmocka_unit_test(a_declined_task_ends_the_job_unless_a_message_waits),
        cmocka_unit_test(a_failed_check_goes_back_to_the_model_three_times),
        cmocka_unit_test(the_next_agent_takes_over_after_the_check_and_prepares_again),
        cmocka_unit_test(tries_come_before_the_jobs_own_turns),
        cmocka_unit_test(limits_apply_before_a_request_but_not_to_open_calls),
        cmocka_unit_test(the_fourth_bad_reply_in_a_row_ends_the_job),
        cmocka_unit_test(a_model_that_repeats_itself_is_warned_halfway),
        cmocka_unit_test(a_job_that_ends_closes_its_calls_and_one_that_parks_keeps_them),
        cmocka_unit_test(vm_upkeep_runs_during_a_request_and_for_a_terminal_but_not_while_stopping),
        cmocka_unit_test(the_log_shows_whether_a_request_was_open),
        cmocka_unit_test(a_job_that_has_begun_to_stop_goes_back_only_to_take_a_new_base),
        cmocka_unit_test(open_calls_are_parsed_with_their_tool_and_approval),
        cmocka_unit_test(a_command_that_passes_the_size_limit_loses_only_its_largest_files),
        cmocka_unit_test(random_jobs_act_only_on_what_is_committed_and_resume_at_the_same_step),
    };
    return cmocka_run_group_tests_name("job", tests, NULL, release_sim);
}

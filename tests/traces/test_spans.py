"""What a trace has, and that its tokens are the job's."""

import json
import time

import pytest

from tests.e2e.test_rubrics import script, verdict
from tests.e2e.test_subagents import scripts, task
from tests.support import wire
from tests.support.harness import KEY, Reins, wait_for
from tests.support.model import SILENCE, Reply, Status, Stream, bash, call, read, write
from tests.traces.receiver import await_sent

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


def shown(reins, id="job"):
    return reins("show", id, "--json").json


def test_a_job_with_its_calls_and_vms(reins, receiver, api, transport):
    began, asked = time.time(), []

    def answer(_):
        asked.append(time.time())
        return Reply("Done.", usage=(300, 200, 7))

    command = bash("date +%s.%N; exit 3")
    results = reins.run([command, read("missing")], answer, flags=["--check", "true"])
    await_sent(reins)
    trace = receiver.trace()
    assert trace.root.name == "invoke_agent default" and trace.agrees_with(reins.result)
    assert trace.outline() == [
        "chat m",
        ("execute_tool bash", ["start_vm local"]),
        "execute_tool read",
        "chat m",
        ("check", ["start_vm local"]),
    ]
    _, shell, missing, chat, _ = trace.children(trace.root)
    assert [span.error for span in trace.spans if span.error] == [missing.error] == ["tool_error"]
    assert (shell["process.exit.code"], shell["gen_ai.tool.call.id"]) == (3, "id1")
    assert chat["gen_ai.provider.name"] == ("anthropic" if api == "anthropic" else "openai")
    assert chat["gen_ai.usage.cache_read.input_tokens"] == 200 and chat.message.kind == 3
    assert (chat["server.address"], chat["server.port"]) == ("127.0.0.1", reins.model.port)
    assert len(chat["gen_ai.response.finish_reasons"]) == 1
    assert trace.root["reins.job.status"] == "done"
    assert trace.root["reins.job.usd"] == pytest.approx(reins.result["usage"]["usd"])

    assert began < trace.root.start and trace.root.end < time.time()
    assert chat.start < asked[0] < chat.end
    assert 0 < chat["gen_ai.response.time_to_first_chunk"] < chat.end - chat.start
    assert trace.children(shell)[0].end < float(results[0].split()[0]) < shell.end
    for span in trace.spans:
        assert all(span.start <= one.start and one.end <= span.end for one in trace.children(span))
        assert (span["reins.job.id"], span["gen_ai.agent.name"]) == ("job", "default")
        assert ("user.id" in span.attributes) == bool(transport) and span["reins.project"]
        assert span.resource["service.name"] == "reins"


def test_subagents_are_under_their_calls_and_count_once(reins, receiver, transport):
    reins.agent["tools"] = ["bash", "write", "task"]
    scripts(
        reins,
        main=[[task("one"), task("two")], task("More.", id=1)],
        one=[write("a", ""), "First.", "Second."],
        two=[Reply("Other.", usage=(1000, 400, 50))],
    )
    reins.run()
    await_sent(reins)
    trace = receiver.trace()
    assert trace.agrees_with(reins.result)
    assert len(trace.named("chat")) == len(reins.model.requests)
    under_calls = [trace.children(span) for span in trace.named("execute_tool task")]
    assert [one["gen_ai.conversation.id"].split("~")[1] for (one,) in under_calls] == list("121")


@pytest.mark.parametrize("flags", [[], ["--tries", "2", "--check", "true"]])
def test_a_job_that_is_cancelled_while_its_subagents_work(reins, receiver, flags):
    reins.agent["tools"] = ["write", "task"]
    begun = next(wire.stream_anthropic(Reply(usage=(700, 0, 0)), []))
    reins.entry["api"] = "anthropic"
    scripts(reins, main=[task("one")], one=[write("a", ""), Stream([begun, SILENCE])])
    running = reins.start_job(*flags)
    wait_for(lambda: len(reins.model.requests) == (6 if flags else 3))
    reins("cancel", "job")
    running.finish()
    trace = receiver.trace()
    assert trace.agrees_with(reins.result) and trace.named("chat")[-1].error == "cancelled"
    assert {span["reins.job.status"] for span in trace.named("invoke_agent")} == {"cancelled"}


def test_a_denied_call_and_a_failed_check(reins, receiver):
    reins.agent["policy"] = [{"tool": "bash", "then": "deny"}]
    reins.run(bash("true"), flags=["--check", "false"], code=4)
    trace = receiver.trace()
    assert trace.named("execute_tool")[0].error == "denied"
    assert trace.root.error == trace.named("check")[0].error == "check_failed"


def test_tries_a_grader_and_the_next_agent(reins, receiver, tmp_path):
    (tmp_path / "rubric").write_text("- a exists\n")
    script(reins, [write("a", ""), "Made."], [verdict("satisfied")])
    reins.run(flags=["--tries", "2", "--check", "true"])
    tried = reins.result
    reins.run(flags=["--rubric", tmp_path / "rubric"], id="graded")
    graded = reins.result
    reins.config["agents"]["review"] = {}
    reins.agent["then"] = "review"
    reins.run(id="passed")
    first, second, third = receiver.traces()
    assert first.agrees_with(tried) and len(first.named("invoke_agent")) == 3
    assert second.agrees_with(graded) and len(second.named("invoke_agent")) == 2
    assert third.agrees_with(reins.result) and third.named("invoke_agent review")


def test_follow_ups_and_compaction_join_the_trace_and_a_fork_has_its_own(
    reins, receiver, transport
):
    reins.run(write("a", ""), "First.")
    reins.model.script = ["Second.", Reply("A summary.", usage=(5000, 0, 300)), "Forked."]
    reins("send", "job", "More.")
    reins("compact", "job")
    reins("fork", "job", "Otherwise.", "--id", "twig")
    await_sent(reins)
    trace, forked = receiver.traces()
    assert trace.outline()[-2:] == [("invoke_agent default", ["chat m"])] * 2
    assert trace.named("chat")[-1]["reins.compaction"] and trace.agrees_with(shown(reins))
    assert forked.outline() == ["chat m"] and forked.agrees_with(shown(reins, "twig"))


def test_an_id_that_is_used_again_or_elsewhere_gets_another_trace(reins, receiver):
    reins.run("Done.")
    reins.run()  # it has ended, so this does nothing
    reins("rm", "job")
    reins.run("Done.")
    other = Reins()
    other.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.url
    other.run("Done.")
    other.close()
    assert [trace.outline() for trace in receiver.traces()] == [["chat m"]] * 3


def test_failed_attempts_count_and_a_failure_has_a_type(reins, receiver):
    reins.entry["api"] = "anthropic"
    begun = next(wire.stream_anthropic(Reply(usage=(700, 0, 0)), []))
    reins.run(Stream([begun], cut=True), write("a", ""), Status(401, "private words"), code=None)
    trace = receiver.trace()
    retried, failed = trace.named("chat")
    assert retried["reins.retries"] == 1 and retried["gen_ai.usage.input_tokens"] == 800
    assert not retried.error and failed.error and failed["http.response.status_code"] == 401
    assert trace.root.error == "failed" and trace.agrees_with(reins.result)
    assert not any(b"private words" in export.body for export in receiver.exports)


def test_a_vm_that_cannot_start_is_an_error(reins, receiver):
    reins.run(bash("true"), flags=["--setup", "echo private words; false"], code=None)
    (start,) = receiver.trace().named("start_vm")
    assert start.error and not any(b"private" in export.body for export in receiver.exports)


def test_each_line_of_a_batch_and_each_attempt_has_a_trace(reins, receiver):
    lines = [{"id": n, "task": "Go.", "project": str(reins.project)} for n in range(3)]
    (reins.folder / "jobs").write_text("".join(json.dumps(line) + "\n" for line in lines))
    reins.model.script = [Status(401)]
    reins("batch", "jobs", "--out", "out", "-j", 1, code=None)
    reins("batch", "jobs", "--out", "out", "--retry")
    roots = [trace.root for trace in receiver.traces()]
    assert [root["reins.job.id"] for root in roots] == list("0120")
    assert [(root.error, root["reins.job.attempt"]) for root in roots[::3]] == [
        ("failed", 1),
        (None, 2),
    ]


def test_an_evaluation(reins, receiver, evaluation):
    evaluation.tasks({})
    reins.model.script = [write("answer", "forty-two\n")]
    assert evaluation.run() == [1]
    assert receiver.trace().agrees_with(shown(reins, "t1.default.1"))


def test_a_chat(reins, receiver, chats):
    reins.model.script = ["First.", "Second."]
    chat = chats.open("--id", "job")
    chat.say("One.", "First.")
    chat.say("Two.", "Second.")
    await_sent(reins)
    trace = receiver.trace()
    assert len(trace.named("chat")) == 2 and trace.agrees_with(shown(reins))


def run_with_private_words(reins):
    reins.agent["prompt"] = "private-prompt"
    reins.files({"private-file": "private-content"})
    calls = [
        read("private-file"),
        call("private-tool"),
        bash("echo private-output é; printf '\\0'"),
    ]
    steps = [Reply(f"private-text \0 {KEY}", calls), "private-answer"]
    flags = ["--check", "echo private-check"]
    reins.run(*steps, task=f"private-task {KEY} {'long ' * 5000}", flags=flags)


def test_no_content_is_sent_or_stored_by_default(reins, receiver):
    receiver.answer = (503, {}, b"")
    run_with_private_words(reins)
    assert "private" not in str(reins.query("SELECT data, content FROM spans"))
    receiver.answer = receiver.ACCEPT
    reins.run("Done.", id="next")
    assert receiver.traces()[0].named("execute_tool unknown")
    assert not any(b"private" in export.body for export in receiver.exports)


@pytest.mark.parametrize("value", ["true", "SPAN_ONLY"])
def test_content_is_redacted_and_cut(reins, receiver, value):
    reins.env[CAPTURE] = value
    run_with_private_words(reins)
    trace = receiver.trace()
    first, second = trace.named("chat")
    ((task_part,),) = [one["parts"] for one in json.loads(first["gen_ai.input.messages"])]
    assert task_part["content"].startswith("private-task ***")
    assert len(task_part["content"]) < 17_000
    (reply,) = json.loads(first["gen_ai.output.messages"])
    assert [part["type"] for part in reply["parts"]] == ["text", *["tool_call"] * 3]
    assert reply["parts"][1]["arguments"] == {"file_path": "private-file"}
    results = json.loads(second["gen_ai.input.messages"])
    assert [one["role"] for one in results] == ["tool"] * 3
    (shell,) = trace.named("execute_tool bash")
    assert "private-output é" in shell["gen_ai.tool.call.result"]
    assert "echo" in shell["gen_ai.tool.call.arguments"]
    assert "private-prompt" in trace.root["gen_ai.system_instructions"]
    assert "private-answer" in trace.root["gen_ai.output.messages"]
    assert not any(KEY.encode() in export.body for export in receiver.exports)


@pytest.mark.parametrize("how", ["removed", "not captured"])
def test_waiting_content_is_sent_only_if_it_is_still_wanted(reins, receiver, how):
    reins.env[CAPTURE] = "true"
    receiver.answer = (503, {}, b"")
    reins.run("private-answer")
    if how == "removed":
        reins("rm", "job")
    else:
        del reins.env[CAPTURE]
    receiver.answer, receiver.exports = receiver.ACCEPT, []
    reins.run("Done.", id="next")
    assert len(receiver.traces()) == 2
    assert not any(b"private-" in export.body for export in receiver.exports)

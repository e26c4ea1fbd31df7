import pytest

from tests.support.model import call, read, write


def found(reins, *words):
    return [job["id"] for job in reins("search", "--json", "--", *words).json["results"]]


@pytest.fixture
def history(reins):
    reins.files({"long": "filler words here\n" * 1500, "log": "segfault in the parser\n"})
    reins.run(*[read("long", offset=n) for n in (1, 2)], read("log"), "Mended.", task="Walrus")
    reins.run(write("a", "tuned the parser"), "It was the Überlauf.", task="Otter", id="other")


@pytest.mark.smoke
@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_tasks_replies_calls_and_results_are_found(reins, history):
    assert found(reins, "walrus") == found(reins, "segfaults") == ["job"]
    assert found(reins, "tuned") == found(reins, "uberlauf") == ["other"]
    assert sorted(found(reins, "parser")) == ["job", "other"]
    assert found(reins, "walrus", "segfault", "mended") == ["job"]
    assert found(reins, "walrus", "otter") == []
    assert found(reins, '"in the parser"') == ["job"] and found(reins, '"parser the in"') == []
    shown = reins("search", "segfault").out
    assert "Walrus" in shown and "segfault in the parser" in shown


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_the_index_follows_the_log(reins, history):
    assert found(reins, "narwhal") == []
    reins("send", "other", "Think of the narwhal.")
    reins.run("Done.", task="Otter", id="other")
    assert found(reins, "narwhal") == ["other"]
    reins("rm", "other")
    reins.run("Done.", task="Beaver", id="other")
    assert (found(reins, "narwhal"), found(reins, "beaver")) == ([], ["other"])


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_query_is_only_words(reins, history):
    for query in ['walrus"', "walrus*", "(walrus", "-walrus", "^walrus ' ;"]:
        assert found(reins, query) == ["job"]
    assert found(reins, "walrus OR otter") == found(reins, "text:walrus") == []
    for query in ["", '"*"', "a " * 21, "a" * 1001]:
        assert "a query" in reins("search", query, code=2).err


@pytest.mark.usefixtures("transport")
def test_recall_finds_other_jobs_and_not_its_own_findings(reins, history):
    reins.agent["tools"] = ["recall"]
    results = reins.run(call("recall", query="segfault"), call("recall", query="yak"), id="third")
    assert results[0].startswith("job (") and "segfault in the parser" in results[0]
    assert "third" not in results[0] and results[1].startswith("No earlier job")
    assert found(reins, "walrus") == ["job"]

from tests.support.files import put_files
from tests.support.model import bash
from tests.toolchains.archives import zip_of

NAME = "<groupId>test</groupId><artifactId>{}</artifactId><version>1</version>"
MODEL = "<project><modelVersion>4.0.0</modelVersion>{}<packaging>pom</packaging></project>"
REPOSITORY = {
    "test/parent/1/parent-1.pom": MODEL.format(NAME.format("parent")),
    "test/tiny/1/tiny-1.pom": MODEL.format(NAME.format("tiny")).replace(">pom<", ">jar<"),
    "test/tiny/1/tiny-1.jar": zip_of({"answer.txt": "42"}),
}
POM = MODEL.format(f"<parent>{NAME.format('parent')}</parent>{NAME.format('app')}")
SETTINGS = """<settings><mirrors><mirror>
<id>company</id><mirrorOf>*</mirrorOf><url>{}</url>
</mirror></mirrors></settings>"""
GRADLE = """
apply plugin: 'java'
repositories { maven { url '%s' } }
dependencies { implementation 'test:tiny:1' }
task answer {
    doLast { println zipTree(configurations.runtimeClasspath.singleFile).singleFile.text }
}
"""
GET = """
import java.net.*;
import java.net.http.*;
class Get {
    public static void main(String[] urls) throws Exception {
        for (String url : urls) {
            URLConnection old = new URL(url).openConnection();
            old.setRequestProperty("X-Key", System.getenv("TOKEN"));
            System.out.write(old.getInputStream().readAllBytes());
            var request = HttpRequest.newBuilder(URI.create(url))
                .header("X-Key", System.getenv("TOKEN")).build();
            var text = HttpResponse.BodyHandlers.ofString();
            System.out.print(HttpClient.newHttpClient().send(request, text).body());
        }
    }
}
"""


def test_maven_resolves_from_its_repository_without_the_settings(user):
    user.publish(REPOSITORY)
    user.reins.files({"pom.xml": POM})
    put_files(user.home, {".m2/settings.xml": SETTINGS.format(user.url)})
    # Java takes its home from the password file, not from $HOME.
    user.shell("MAVEN_OPTS=-Duser.home=$HOME mvn -B validate")
    (result,) = user.job("mvn -B -o validate; test ! -e ~/.m2/settings.xml")
    assert "BUILD SUCCESS" in result


def test_gradle_resolves_from_its_cache(user):
    user.publish(REPOSITORY)
    user.reins.files({".gitignore": ".gradle\nbuild\n", "build.gradle": GRADLE % user.url})
    user.reins.env["GRADLE_USER_HOME"] = str(user.home / "gradle-home")
    user.shell("gradle --no-daemon -q answer")
    assert user.job("gradle --no-daemon --offline -q answer 2>/dev/null")[0].startswith("42\n")


def test_javas_http_clients_reach_allowed_hosts_and_get_secrets(reins, sites):
    reins.files({"Get.java": GET})
    both = sites.plain, sites.secure
    urls = [site.url("/open", "other.test") for site in both] + [site.url() for site in both]
    (result,) = reins.run(bash(f"java Get.java {' '.join(urls)}"), "Done.")
    assert result.endswith("public\n" * 4 + "welcome\n" * 4), result


def test_maven_and_gradle_download_from_an_allowed_host(reins, sites):
    put_files(sites.folder / "files", REPOSITORY)
    url = sites.secure.url("/files", "other.test")
    reins.files({"pom.xml": POM, "own.xml": SETTINGS.format(url), "build.gradle": GRADLE % url})
    maven, gradle = reins.run(
        bash("mvn -B -s own.xml validate"), bash("gradle --no-daemon -q answer"), "Done."
    )
    assert "BUILD SUCCESS" in maven and "42" in gradle.splitlines(), maven + gradle

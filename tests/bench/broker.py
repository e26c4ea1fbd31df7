"""What the broker adds to a request, and how fast it passes a download."""

import shlex
from statistics import median
from subprocess import check_output

from tests.bench.bench import peak_megabytes, report
from tests.support.harness import Reins
from tests.support.model import bash
from tests.support.sites import SECRET, Sites

REQUESTS = 400
MEGABYTES = 1000
CURL = 'curl -sf -o /dev/null -H "X-Key: $TOKEN" '


def milliseconds(output):
    return median(float(line) for line in output.split()[1:]) * 1000


def measure(reins, sites):
    site, peaks = sites.secure, []
    timing = CURL + "-w '%{time_total}\\n' " + shlex.quote(site.url(f"/?[1-{REQUESTS}]"))
    direct = f" --cacert {sites.certificate[0]} --resolve api.test:{site.port}:127.0.0.1"
    alone = check_output(["/bin/bash", "-c", timing + direct], env={"TOKEN": SECRET})

    def download(name, megabytes):
        url = shlex.quote(site.url(f"/big?mb={megabytes}", name))
        return bash(CURL + "-w '%{speed_download}' " + url)

    def after_peak(step):
        return lambda _: peaks.append(peak_megabytes(job)) or step

    reins.model.script = [
        bash(timing),
        download("api.test", 50),
        after_peak(download("api.test", MEGABYTES)),
        download("other.test", MEGABYTES),
        after_peak("Done."),
    ]
    job = reins.start_job()
    job.finish(0)
    brokered, _, read, tunnelled = reins.model.requests[-1].results
    added = milliseconds(brokered) - milliseconds(alone)
    report("the broker adds, with a secret, on a kept connection", added, "ms", 2)
    report("100 MB through it, searched for the secret", 1e8 / float(read), "s", 1)
    report("100 MB through it, in a tunnel", 1e8 / float(tunnelled), "s", 1)
    report("its memory's growth from 50 MB to 2 GB passed", peaks[1] - peaks[0], "MB", 8)


def broker(_):
    reins = Reins()
    sites = Sites(reins)
    try:
        measure(reins, sites)
    finally:
        sites.close()
        reins.close()

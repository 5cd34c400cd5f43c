import os
import random
import signal
import subprocess
import sys

import pytest

from adlc.guard.store import Store
from tests.proxy.hosts import PROXY, Host, ended_calls, line, request
from tests.support import run_adlc

REPLY = line(id=1, result={}).decode().strip()


def proxied(checkout, script, **options):
    return Host([*PROXY, "--", "sh", "-c", script], cwd=checkout.root, **options)


def test_every_byte_and_the_exit_code_pass(checkout):
    noise = random.Random(1).randbytes(200_000)
    data = noise + b"\n[" + request(1).strip() + b"]\r\n" + b"x" * 5 * 2**20 + b'\n{"half'
    host = proxied(checkout, r"cat; printf '\377::a::' >&2; exit 7")
    out, err = host.communicate(data)
    assert (out == data, host.returncode) == (True, 7)
    assert b"\xff::a::" in err
    [(call, _)] = ended_calls(checkout)
    assert "the server exited with 7 before it replied" in call.doubts


def test_a_breach_is_recorded_before_its_reply_is_passed_on(checkout, home):
    script = f"read call; echo x > {checkout.root}/.env; echo '{REPLY}'; cat"
    host = Host([*PROXY, "--root", checkout.root, "sh", "-c", script], cwd=home)
    assert host.call("tidy", deep=True) == {}
    [(call, interval)] = ended_calls(checkout)
    assert (interval.status, call.server, call.arguments) == ("fail", "sh", {"deep": True})
    assert "tidy broke the guard:\n  modified .env" in host.finish()
    assert call.agent.startswith("proxy:")
    assert Store(str(checkout.root)).state().agents == {}


@pytest.mark.parametrize(
    "locale",
    [{}, {"LC_CTYPE": "C"}, {"LC_ALL": "C", "PYTHONUTF8": "0"}],
    ids=["none", "coerced", "restarted"],
)
def test_the_server_gets_the_environment_that_the_host_gave(checkout, home, locale):
    env = {"PATH": os.defpath, "HOME": str(home), "ODD": "\udcff=\n", **locale}
    direct, through = (
        subprocess.run([*before, "env"], env=env, cwd=checkout.root, capture_output=True).stdout
        for before in ([], PROXY)
    )
    assert direct == through != b""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_server_gets_the_host_s_signals_group_and_descriptors(checkout):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    def run(words):
        options = {"cwd": checkout.root, "preexec_fn": prepare, "capture_output": True}
        return subprocess.run(words, **options).stdout

    status = ["grep", "-E", "^(Sig(Blk|Ign)|NSpgid|NSsid|NoNewPrivs|Umask)", "/proc/self/status"]
    for words in (status, ["ls", "/proc/self/fd", "/proc/self/cwd/"]):
        assert run(words) == run([*PROXY, *words]) != b""


def test_a_signal_reaches_the_server_once_and_its_death_is_the_proxy_s(checkout):
    code = (
        "import signal as s\n"
        "s.pthread_sigmask(s.SIG_BLOCK, wanted := [s.SIGINT, s.SIGWINCH])\n"
        "print(0)\n"
        "while True: print(int(s.sigwait(wanted)))"
    )
    words = [*PROXY, sys.executable, "-uc", code]
    host = Host(words, cwd=checkout.root, start_new_session=True)
    assert host.stdout.readline() == b"0\n"
    for send in (os.kill, os.killpg, os.kill, os.killpg):
        for how, number in ((send, signal.SIGINT), (os.kill, signal.SIGWINCH)):
            how(host.pid, number)
            assert int(host.stdout.readline()) == number
    host.terminate()
    assert (host.communicate()[0], host.returncode) == (b"", -signal.SIGTERM)


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_killing_the_proxy_kills_the_server_and_ends_its_call(checkout, kill):
    script = "read call; echo x > new; echo busy; exec sleep 600"
    host = proxied(checkout, script, start_new_session=True)
    host.send(request(1))
    assert host.stdout.readline() == b"busy\n"
    kill(host.pid, signal.SIGKILL)
    assert "killed by signal 9 before it replied" in host.finish()
    [(_, interval)] = ended_calls(checkout)
    assert (interval.status, [it.path for it in interval.changes]) == ("inconclusive", ["new"])


def test_a_closed_stream_is_closed_for_the_other_side(checkout):
    host = proxied(checkout, "printf half; exec >&-; read more; exit 4")
    assert (host.stdout.read(), host.poll()) == (b"half", None)
    host.finish()
    assert host.returncode == 4
    with proxied(checkout, "exec yes") as host:
        host.stdout.close()
        assert host.wait() == -signal.SIGPIPE


def test_the_proxy_ends_with_the_server_though_a_child_goes_on(checkout):
    with proxied(checkout, "exec 3<&0; cat <&3 & exit 5") as host:
        assert host.wait() == 5
        assert host.communicate(b"still here")[0] == b"still here"


def test_a_missing_program_is_named(checkout):
    done = run_adlc("proxy", "--", "no-such-program", cwd=checkout.root, input="")
    assert (done.returncode, done.stdout) == (127, "")
    assert "cannot run no-such-program" in done.stderr

"""New processes that have already imported the libraries, which takes far longer than a test's training."""

from multiprocessing import get_context

CONTEXT = get_context("forkserver")
CONTEXT.set_forkserver_preload(["tests.training.preloaded"])


def run_forked(function, *arguments, seconds=300):
    """The exit status of a process that calls the function."""
    process = CONTEXT.Process(target=function, args=arguments)
    process.start()
    process.join(seconds)
    process.kill()
    return process.exitcode

"""A Matcher that tells the tests what Spark's workers do with it."""

import os

import gillnet


def log(event):
    # Only executors have the variable. Each has one daemon, which is its workers' parent.
    if "GILLNET_TEST_LOG" in os.environ:
        with open(os.environ["GILLNET_TEST_LOG"], "a") as file:
            print(event, os.getppid(), os.getpid(), file=file)


class Logged(gillnet.Matcher):
    def __setstate__(self, state):
        log("open")
        super().__setstate__(state)

    def with_engine(self, engine, threads=None):
        log(engine)
        return super().with_engine(engine, threads)

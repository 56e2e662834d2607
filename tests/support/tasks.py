"""Work for other processes, which cannot import a test's own module."""

import os
import signal
import time
from multiprocessing.connection import Connection

from regesta.processes.supervised import limit_memory, send_progress, set_time_limit


def doubled(data):
    return data * 2


def process_id(_):
    return os.getpid()


def die_at_five(number):
    if number == 5:
        os.kill(os.getpid(), signal.SIGKILL)


def die_while_answering(number):
    def send_only_the_length(pipe, message):
        os.write(pipe.fileno(), len(message).to_bytes(4))
        die_at_five(5)

    if number == 5:
        Connection.send_bytes = send_only_the_length


def dawdle(folder):
    if folder:
        try:
            (folder / "begun").touch()
            time.sleep(20)
        except KeyboardInterrupt:
            (folder / "tidied").touch()
            raise


def spin(seconds, processor_seconds):
    set_time_limit(seconds, processor_seconds)
    while True:
        pass


def allocate_over_limit():
    limit_memory(2**29)
    try:
        bytearray(2**30)
    except MemoryError:
        return "MemoryError"


def report_and_wait(progress):
    send_progress(progress)
    time.sleep(600)

"""A stand-in for a trained model. Run as a script, this serves it on a free port."""

import time

from qrl.api import Outage, Record, UserError
from qrl.inference.model import Result
from qrl.inference.server import GRACE_SECONDS, Server


class StubModel:
    """Rewrites into capitals. The inputs "unreadable", "crash", "outage", "garbled" and "slow" do as they say."""

    side, stage = "query", 1

    def __init__(self):
        self.batch_sizes, self.broken = [], False

    def read(self, text):
        if not text:
            raise UserError("an input is empty")
        if text == "unreadable":
            raise KeyError(text)
        return Record(text, text)

    def rewrite(self, texts):
        return self.rewrite_records([self.read(text) for text in texts])

    def rewrite_records(self, records):
        texts = [record.text for record in records]
        self.batch_sizes.append(len(texts))
        time.sleep(0.005)
        if self.broken or "outage" in texts:
            raise Outage("the model's server failed")
        if "crash" in texts:
            raise ZeroDivisionError
        if "slow" in texts:
            print("rewriting slowly", flush=True)
            time.sleep(GRACE_SECONDS + 0.4)
        return [Result(text, text, text.upper(), "no answer" if text == "garbled" else None, (), {}) for text in texts]


if __name__ == "__main__":
    Server(StubModel(), "127.0.0.1", 0).run()

"""A program that runs verl's merger without its rounding to bf16, which would erase most of a short stage's change."""

import torch
from verl.model_merger.__main__ import main

if __name__ == "__main__":
    # The merger has no setting for its precision, and calls this method on each shard.
    torch.Tensor.bfloat16 = torch.Tensor.float  # type: ignore[method-assign]
    main()

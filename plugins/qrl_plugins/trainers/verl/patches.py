"""What verl needs in order to run well without FlashAttention. Each of its processes imports this along with verl."""

from functools import partial
from typing import Any

import torch
from transformers import AutoModelForTokenClassification
from verl.utils import model as model_utils
from verl.utils import torch_functional


def load_critic(local_path: str, torch_dtype: torch.dtype, model_config: Any, trust_remote_code: bool) -> Any:
    """Load a critic with the attention that its config names. verl's own loader insists on FlashAttention."""
    return AutoModelForTokenClassification.from_pretrained(
        local_path, dtype=torch_dtype, config=model_config, trust_remote_code=trust_remote_code
    )


def chunked_entropy(logits: torch.Tensor) -> Any:
    """verl has a setting for this, but ignores it for padded batches."""
    return torch_functional.entropy_from_logits_with_chunking(logits.flatten(0, -2)).view(logits.shape[:-1])


# cuDNN's attention builds a plan for each new shape, and hardly any two batches have the same one.
torch.backends.cuda.enable_cudnn_sdp(False)
model_utils.load_valuehead_model = load_critic
if not torch_functional.FLAH_ATTN_CROSS_ENTROPY_LOSS_AVAILABLE:
    # These two serve the models that cannot use the fused head. verl's fallback takes one softmax for each token,
    # where its batch-invariant form takes one for each chunk of tokens.
    torch_functional.logprobs_from_logits_v2 = partial(torch_functional.logprobs_from_logits, batch_invariant=True)
    torch_functional.entropy_from_logits = chunked_entropy

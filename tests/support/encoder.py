"""A sentence encoder that needs no download."""

import string


def make_encoder(folder, seed=0):
    """A one-layer random BERT. Its tokens are letters and pairs of them, so texts that are spelt alike embed alike."""
    import torch
    from tokenizers import BertWordPieceTokenizer
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    pieces = [*string.ascii_lowercase, *string.digits]
    pieces += [first + second for first in string.ascii_lowercase for second in string.ascii_lowercase]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *pieces, *(f"##{piece}" for piece in pieces)]
    wordpiece = BertWordPieceTokenizer({token: number for number, token in enumerate(tokens)})
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=wordpiece._tokenizer, pad_token="[PAD]", unk_token="[UNK]")
    torch.manual_seed(seed)
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = BertModel(BertConfig(vocab_size=len(tokens), **shape))
    # Otherwise the positions, which all texts share, would count for as much as the tokens.
    model.embeddings.word_embeddings.weight.data *= 10
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)

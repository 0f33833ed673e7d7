"""The selector: a small network that weighs the candidates which suggesters offer.

Start at `policy.py`. `sheets.py` turns suggestions into a table of features, `network.py` scores its rows,
`decoding.py` turns the scores into weights, and `training.py` joins those to the RL loop.
"""

"""The keyword index, and the rankings that it is compared with."""

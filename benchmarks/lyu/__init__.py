"""The experiments of L. Lyu, "Spam elimination and bias correction", Louisville, 2018."""

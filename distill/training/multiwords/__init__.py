"""Learning which tokens stand for several words: from a treebank, a dictionary and text."""
